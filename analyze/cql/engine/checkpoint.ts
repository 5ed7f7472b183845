import { createHash } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { EngineError } from '../error.js';
import type { SavedOperator } from '../operators/operator.js';
import type { SavedDictionary } from '../runtime/dictionary.js';
import type { RestoreReport } from '../types.js';
import type { Catalog, Entry } from './catalog.js';

/** It changes whenever the layout of any state does. */
const MAGIC = Buffer.from('headroom-cql 3\n');
const CHECKSUM_BYTES = 20;

export interface Checkpoint {
  readonly time: number;
  readonly hasStarted: boolean;
  readonly entries: readonly Pick<Entry, 'name' | 'kind' | 'fingerprint' | 'birth' | 'suspension'>[];
  readonly dictionary: SavedDictionary;
  /** Null for an operator that has not run. */
  readonly operators: ReadonlyMap<string, SavedOperator | null>;
}

const checksum = (body: Uint8Array): Buffer => createHash('sha1').update(body).digest();

export function writeCheckpoint({ graph, entries }: Catalog, time: number, hasStarted: boolean): Uint8Array {
  const checkpoint: Checkpoint = {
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
  const body = serialize(checkpoint);
  return Buffer.concat([MAGIC, checksum(body), body]);
}

export function readCheckpoint(bytes: Uint8Array): Checkpoint {
  // A copy, since the arrays that are read from it share its memory.
  const all = Buffer.from(new Uint8Array(bytes).buffer);
  if (!all.subarray(0, MAGIC.length).equals(MAGIC))
    throw new EngineError('This is not a checkpoint of this version of the engine.');
  const body = all.subarray(MAGIC.length + CHECKSUM_BYTES);
  if (!checksum(body).equals(all.subarray(MAGIC.length, MAGIC.length + CHECKSUM_BYTES)))
    throw new EngineError('The checkpoint is damaged: its checksum is wrong.');
  return deserialize(body) as Checkpoint;
}

/** Makes the operators anew for the checkpoint's births, and fills them. `arrange` settles the graph. */
export function loadCheckpoint(catalog: Catalog, checkpoint: Checkpoint, arrange: () => void): RestoreReport {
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
