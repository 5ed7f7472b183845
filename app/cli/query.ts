import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { suggestName } from '../../analyze/cql/error.js';
import { CqlError, Engine, EngineError, type Registered } from '../../analyze/cql/index.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';
import { InputFiles, type Input } from './query-input.js';
import { changePrinter } from './query-output.js';

interface QueryOptions {
  readonly input?: readonly string[];
  readonly column?: readonly string[];
  readonly output?: string;
  readonly until?: number;
  readonly explain?: boolean;
  readonly format: Format;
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
  const files = new InputFiles();
  const engine = new Engine({ history: files });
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

  const printer = changePrinter(output, options.format);
  engine.subscribe(output.name, printer.add);
  await files.play(engine, inputs, options.until, printer.drained);
  printer.finish();
}

export async function query(file: string, options: QueryOptions, command: Command): Promise<void> {
  try {
    await run(file, options, command);
  } catch (error) {
    throw error instanceof CqlError || error instanceof EngineError ? new UserError(error.message) : error;
  }
}
