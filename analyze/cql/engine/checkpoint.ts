import { DefaultSerializer, deserialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { EngineError } from '../error.js';
import type { SavedOperator } from '../operators/operator.js';
import type { SavedDictionary } from '../runtime/dictionary.js';
import type { RestoreReport } from '../types.js';
import type { Catalog, Entry } from './catalog.js';

/** It changes whenever the layout of any state does. */
const FORMAT = 5;
const MAGIC = Buffer.from('headroom-cql\n');
const HEAD_BYTES = MAGIC.length + 4;

/** Plain data and typed arrays, for the structured clone algorithm. */
export interface EngineState {
  readonly format: number;
  readonly time: number;
  readonly hasStarted: boolean;
  readonly entries: readonly Pick<Entry, 'name' | 'kind' | 'fingerprint' | 'birth' | 'suspension'>[];
  readonly dictionary: SavedDictionary;
  /** Null for an operator that has not run. */
  readonly operators: ReadonlyMap<string, SavedOperator | null>;
}

export function stateOf({ graph, entries }: Catalog, time: number, hasStarted: boolean): EngineState {
  return {
    format: FORMAT,
    time,
    hasStarted,
    entries: entries.map(({ name, kind, fingerprint, birth, suspension }) => ({
      name,
      kind,
      fingerprint,
      birth,
      suspension,
    })),
    dictionary: graph.dictionary.save(),
    operators: new Map(
      graph.operators.map((each) => [each.key, each.hasRun || each.inputs.length === 0 ? each.save() : null]),
    ),
  };
}

export function writeCheckpoint(state: EngineState): Uint8Array {
  // The head goes through the serializer too, since joining it on afterwards would copy all the state once more.
  const serializer = new DefaultSerializer();
  serializer.writeRawBytes(Buffer.concat([MAGIC], HEAD_BYTES));
  serializer.writeHeader();
  serializer.writeValue(state);
  const all = serializer.releaseBuffer();
  all.writeUInt32LE(crc32(all.subarray(HEAD_BYTES)), MAGIC.length);
  return all;
}

function decode(bytes: Uint8Array): EngineState | undefined {
  // A copy, since the arrays that are read from it share its memory.
  const all = Buffer.from(new Uint8Array(bytes).buffer);
  if (all.length < HEAD_BYTES || !all.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
  const body = all.subarray(HEAD_BYTES);
  if (crc32(body) !== all.readUInt32LE(MAGIC.length))
    throw new EngineError('The checkpoint is damaged: its checksum is wrong.');
  return deserialize(body) as EngineState;
}

export function readCheckpoint(saved: Uint8Array | EngineState): EngineState {
  const state = saved instanceof Uint8Array ? decode(saved) : saved;
  if (state?.format !== FORMAT) throw new EngineError('This is not a checkpoint of this version of the engine.');
  return state;
}

/** Makes the operators anew for the checkpoint's births, and fills them. `arrange` settles the graph. */
export function loadCheckpoint(catalog: Catalog, checkpoint: EngineState, arrange: () => void): RestoreReport {
  const saved = new Map(checkpoint.entries.map((entry) => [entry.fingerprint, entry]));
  const { entries } = catalog;
  const isRestored = (entry: Entry): boolean => saved.has(entry.fingerprint);
  const now = checkpoint.hasStarted ? checkpoint.time + 1 : -Infinity;
  catalog.reconnect((entry) => saved.get(entry.fingerprint)?.birth ?? now);
  catalog.graph.dictionary.load(checkpoint.dictionary);
  catalog.suspend(
    new Map(
      entries.flatMap((entry) => {
        const reason = saved.get(entry.fingerprint)?.suspension;
        return reason ? [[entry, reason]] : [];
      }),
    ),
  );
  arrange();
  for (const { owner } of new Set(entries.filter(isRestored).flatMap(({ ports }) => [...ports])))
    if (!checkpoint.operators.has(owner.key)) throw new Error('an operator is missing');
  for (const operator of catalog.graph.operators) {
    const state = checkpoint.operators.get(operator.key);
    if (state) operator.load(state);
  }

  const queries = entries.filter(({ kind }) => kind === 'query');
  const names = new Set(entries.map(({ name }) => name.toLowerCase()));
  return {
    restored: queries.filter(isRestored).map(({ name }) => name),
    fresh: queries.filter((entry) => !isRestored(entry)).map(({ name }) => name),
    dropped: checkpoint.entries
      .filter(({ name, kind }) => kind === 'query' && !names.has(name.toLowerCase()))
      .map(({ name }) => name),
  };
}
