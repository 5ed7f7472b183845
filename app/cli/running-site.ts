import { readFile } from 'node:fs/promises';
import { formatBytes, formatNumber } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type {
  EditReview,
  FiringView,
  OperationView,
  QueryPreview,
  QueryView,
  RuleView,
  SiteFile,
  SiteOutline,
} from '../api/types.js';
import type { ClientOptions } from './client-options.js';
import { Client } from './client.js';
import { printRecord, printRows } from './output.js';

function pick<Item>(items: readonly Item[], nameOf: (item: Item) => string, what: string, name: string): Item {
  const item = items.find((candidate) => nameOf(candidate) === name);
  if (!item) throw new UserError(`There is no ${what} "${name}"; ${suggest(name, items.map(nameOf))}`, 'missing');
  return item;
}

export async function printOperations(options: ClientOptions): Promise<void> {
  const operations = await new Client(options).list<OperationView>('/api/v1/operations');
  printRows(operations, options.format, {
    columns: ['name', 'event', 'actions', 'approval', 'next'],
    empty: 'The site has no operations.',
  });
}

export async function printFirings({
  url,
  format,
  from,
  to,
}: ClientOptions & { from: string; to: string }): Promise<void> {
  printRows(await new Client({ url }).list<FiringView>('/api/v1/firings', { from, to }), format, {
    empty: 'No timer fires then.',
  });
}

export async function printRules(options: ClientOptions): Promise<void> {
  printRows(await new Client(options).list<RuleView>('/api/v1/rules'), options.format, {
    empty: 'The site has no rules.',
  });
}

export async function printQueries(name: string | undefined, { url, format }: ClientOptions): Promise<void> {
  const queries = await new Client({ url }).list<QueryView>('/api/v1/queries');
  if (name !== undefined) {
    const query = pick(queries, (one) => one.name, 'running query', name);
    return format === 'table' ? console.log(query.cql) : printRecord(query, format);
  }
  const rowOf = (query: QueryView): object => ({
    name: query.name,
    origin: query.origin,
    'rows in/s': formatNumber(query.rowsInPerSecond),
    'rows out/s': formatNumber(query.rowsOutPerSecond),
    memory: formatBytes(query.memoryBytes),
  });
  printRows(format === 'table' ? queries.filter(({ kind }) => kind === 'query').map(rowOf) : queries, format, {
    empty: 'No query is running.',
  });
}

export async function printStarter(pattern: string | undefined, { url, format }: ClientOptions): Promise<void> {
  const { starters } = await new Client({ url }).get<SiteOutline>('/api/v1/site');
  if (pattern === undefined) return printRows(starters, format, { columns: ['pattern', 'title', 'description'] });
  const starter = pick(starters, (one) => one.pattern, 'pattern', pattern);
  return format === 'table' ? console.log(starter.yaml.trimEnd()) : printRecord(starter, format);
}

export async function showFile(file: string | undefined, { url, format }: ClientOptions): Promise<void> {
  const client = new Client({ url });
  const { files } = await client.get<SiteOutline>('/api/v1/site');
  if (file === undefined)
    return printRows(
      files.map((name) => ({ file: name })),
      format,
    );
  const read = await client.get<SiteFile>('/api/v1/site/file', { file: pick(files, String, 'site file', file) });
  if (format !== 'table') return printRecord(read, format);
  process.stdout.write(read.text);
  console.error(`Revision ${read.revision}`);
}

async function readEdited(edited: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(edited));
  } catch (error) {
    throw new UserError(`${edited} cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

const placed = (file: string, { line, column, message }: QueryPreview['faults'][number]): string =>
  `${file}:${line}:${column}: ${message}`;

export async function tryQuery(
  file: string,
  { url, format, from, to }: ClientOptions & { from: string; to: string },
): Promise<void> {
  const preview = await new Client({ url }).send<QueryPreview>('POST', '/api/v1/queries/preview', {
    cql: await readEdited(file),
    from,
    to,
  });
  if (preview.faults.length > 0) throw new UserError(preview.faults.map((fault) => placed(file, fault)).join('\n'));
  const output = preview.outputs.at(-1);
  if (preview.stopped || !output)
    throw new UserError(preview.stopped ?? `${file} holds no query; add one with REGISTER QUERY.`);
  const rows = output.rows.map((cells) =>
    Object.fromEntries(output.columns.map(({ name }, index) => [name, cells[index]])),
  );
  printRows(rows, format, { empty: 'The query gives no rows.' });
  if (output.total > rows.length) console.error(`These are ${rows.length} of ${output.total} rows.`);
}

export async function printDiff(file: string, edited: string, { url, format }: ClientOptions): Promise<void> {
  const review = await new Client({ url }).send<EditReview>('POST', '/api/v1/site/review', {
    file,
    text: await readEdited(edited),
  });
  if (format === 'table') process.stdout.write(review.diff);
  else printRecord(review, format);
  if (review.faults.length > 0) {
    throw new UserError(review.faults.map((fault) => placed(fault.file, fault)).join('\n'));
  }
}

export async function saveFile(
  file: string,
  edited: string,
  options: ClientOptions & { revision: string; reason?: string },
): Promise<void> {
  const body = { file, text: await readEdited(edited), revision: options.revision, reason: options.reason };
  const { revision } = await new Client(options).send<SiteFile>('PUT', '/api/v1/site/file', body);
  printRecord({ file, revision }, options.format);
}
