import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { suggestName } from '../../analyze/cql/error.js';
import {
  CqlError,
  Engine,
  EngineError,
  Recording,
  type Batch,
  type HistoryPort,
  type Registered,
} from '../../analyze/cql/index.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { declaredColumns } from '../../monitor/files/columns.js';
import { readFileBatches } from './files.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';
import { changePrinter } from './query-output.js';

interface QueryOptions {
  readonly input?: readonly string[];
  readonly column?: readonly string[];
  readonly output?: string;
  readonly until?: number;
  readonly explain?: boolean;
  readonly format: Format;
}

interface Input {
  readonly target: Registered;
  readonly file: string;
  readonly mappings: readonly string[];
}

const eventTimeOf = ({ kind, columns }: Registered): string | undefined =>
  kind === 'stream' ? columns.find(({ type }) => type === 'timestamp')!.name : undefined;

function batchesOf({ target, file, mappings }: Input): AsyncIterable<Batch> {
  const columns = declaredColumns(target.kind, target.columns).map((column) => ({ ...column, required: true }));
  return readFileBatches(file, columns, { mappings });
}

function pick(name: string, choices: readonly Registered[], what: string, command: Command): Registered {
  const names = choices.map((choice) => choice.name);
  return (
    choices.find((choice) => choice.name.toLowerCase() === name.toLowerCase()) ??
    command.error(`error: the CQL has no ${what} "${name}"; ${suggestName(name, names)}`)
  );
}

function inputsOf(
  { input = [], column = [] }: QueryOptions,
  registered: readonly Registered[],
  command: Command,
): Input[] {
  const declared = registered.filter(({ kind }) => kind !== 'query');
  const split = (text: string, pattern: RegExp, form: string): [Registered, string] => {
    const [, name, rest] = pattern.exec(text) ?? command.error(`error: write ${form}, not "${text}"`);
    return [pick(name!, declared, 'stream or table', command), rest!];
  };
  const mappings = column.map((text) => split(text, /^([^.=]+)\.(.+=.*)$/s, '--column INPUT.NAME=HEADER'));
  return input.map((text) => {
    const [target, file] = split(text, /^([^=]+)=(.+)$/s, '--input NAME=FILE');
    return { target, file, mappings: mappings.filter(([owner]) => owner === target).map(([, mapping]) => mapping) };
  });
}

/** The input files, as the history that OFFSET and AT windows read. */
class FileHistory implements HistoryPort {
  readonly isComplete = true;
  private readonly streams = new Map<string, { time: string; batches: Batch[]; recording?: Recording }>();

  add(stream: Registered, batch: Batch): void {
    if (!this.streams.has(stream.name)) this.streams.set(stream.name, { time: eventTimeOf(stream)!, batches: [] });
    this.streams.get(stream.name)!.batches.push(batch);
  }

  read(stream: string, from: number, to: number): Batch {
    const own = this.streams.get(stream);
    if (!own) return { length: 0, columns: {} };
    return (own.recording ??= new Recording(own.batches.splice(0), own.time)).between(from, to);
  }
}

/** Returns the instant at which time stops, if it ever starts. */
async function load(
  engine: Engine,
  history: FileHistory,
  inputs: readonly Input[],
  until: number | undefined,
): Promise<number | undefined> {
  let last = -Infinity;
  const recalled = new Set(engine.historyWanted(0).spans.map(({ stream }) => stream));
  for (const input of inputs.filter(({ target }) => target.kind === 'stream')) {
    for await (const batch of batchesOf(input)) {
      engine.push(input.target.name, batch);
      if (recalled.has(input.target.name)) history.add(input.target, batch);
      const times = batch.columns[eventTimeOf(input.target)!] as Float64Array;
      for (let i = 0; i < batch.length; i++) last = Math.max(last, times[i]!);
    }
  }
  // Tables have no time of their own: they are there from the first row of a stream.
  const hasStreams = engine.list().some(({ kind }) => kind === 'stream');
  const start = last > -Infinity ? undefined : (until ?? (hasStreams ? undefined : 0));
  for (const input of inputs.filter(({ target }) => target.kind === 'table'))
    for await (const batch of batchesOf(input)) engine.insert(input.target.name, batch, start);
  return last > -Infinity ? (until ?? last) : start;
}

function explain(engine: Engine, queries: readonly Registered[], format: Format): void {
  const explained = queries.map(({ name }) => engine.explain(name));
  if (format === 'csv')
    return printRows(
      explained.map(({ name, plan, memory }) => ({ name, plan, memory: memory.description })),
      format,
    );
  if (format !== 'table') return printRows(explained, format);
  for (const { name, yields, plan, memory } of explained) {
    const bound = `Memory: ${memory.description}${memory.growth === 'unbounded' ? ' (unbounded)' : ''}`;
    console.log(`${[`${name}, a ${yields}`, ...plan.split('\n'), bound].map(printable).join('\n  ')}\n`);
  }
}

async function run(file: string, options: QueryOptions, command: Command): Promise<void> {
  const bytes = await readFile(file).catch((error) => {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  const history = new FileHistory();
  const engine = new Engine({ history });
  const registered = engine.register(new TextDecoder().decode(bytes), { file });
  const queries = registered.filter(({ kind }) => kind === 'query');
  const output = options.output === undefined ? queries.at(-1) : pick(options.output, registered, 'query', command);
  if (!output) throw new UserError(`${file} has no query; add one: REGISTER QUERY name SELECT …`);
  if (options.explain) return explain(engine, options.output === undefined ? queries : [output], options.format);

  const inputs = inputsOf(options, registered, command);
  const fed = new Set([...inputs.map(({ target }) => target.name), ...queries.map(({ into }) => into)]);
  const unfed = registered.filter(({ kind, name }) => kind !== 'query' && !fed.has(name));
  if (inputs.length === 0) command.error(`error: give the rows to read: --input ${unfed[0]!.name}=FILE`);
  for (const { name } of unfed) console.error(`No --input is given for ${name}, so it is empty.`);

  const end = await load(engine, history, inputs, options.until);
  const printer = changePrinter(output, options.format);
  engine.subscribe(output.name, printer.add);
  if (end !== undefined) engine.advance(end);
  printer.finish();
}

export async function query(file: string, options: QueryOptions, command: Command): Promise<void> {
  try {
    await run(file, options, command);
  } catch (error) {
    throw error instanceof CqlError || error instanceof EngineError ? new UserError(error.message) : error;
  }
}
