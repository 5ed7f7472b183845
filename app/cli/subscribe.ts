import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Page } from '../api/route.js';
import type { FeedView } from '../api/routes/subscriptions.js';
import type { ClientOptions } from './client-options.js';
import { Client } from './client.js';
import type { Format } from './options.js';
import { formatCsv, printRows } from './output.js';

interface Item {
  readonly position: number | null;
  readonly at: string;
  readonly sign: '+' | '-';
  readonly row: object;
}

const RETRY_MS = 2000;
const PAGE_ROWS = 10_000;

/** A column of the query keeps its name, and a spreadsheet would read a bare + or - as the start of a formula. */
function flat({ row, sign, ...place }: Item, format: Format): object {
  const free = (name: string): string => (Object.hasOwn(row, name) ? free(`_${name}`) : name);
  const own = Object.entries({ ...place, sign: format === 'csv' ? Number(`${sign}1`) : sign });
  return { ...Object.fromEntries(own.map(([name, value]) => [free(name), value])), ...row };
}

/** Once it has had an answer, it outlasts a restart of Headroom. */
async function* pages(client: Client, name: string, after: string, once: boolean): AsyncGenerator<readonly Item[]> {
  const path = `/api/v1/subscriptions/${encodeURIComponent(name)}`;
  for (let state: 'new' | 'following' | 'away' = 'new'; ;) {
    try {
      const wait: string | undefined = state === 'following' && !once ? '20s' : undefined;
      const { items, next }: Page<Item> = await client.get(path, { after, wait, limit: PAGE_ROWS });
      if (items.length > 0) yield items;
      else if (once) return;
      [after, state] = [next!, 'following'];
    } catch (error) {
      const isRefusal = error instanceof UserError && error.kind !== 'unavailable';
      if (state === 'new' || once || isRefusal) throw error;
      if (state !== 'away') console.error(`Headroom does not answer; trying again from position ${after}.`);
      state = 'away';
      await sleep(RETRY_MS);
    }
  }
}

export async function subscribe(
  name: string | undefined,
  { after, once = false, format, url }: ClientOptions & { after: string; once?: boolean },
): Promise<void> {
  const client = new Client({ url });
  if (name === undefined)
    return printRows(await client.list<FeedView>('/api/v1/subscriptions'), format, {
      empty: 'Nothing is published to this token.',
    });
  const all: (readonly object[])[] = [];
  let header: string | undefined;
  for await (const items of pages(client, name, after, once)) {
    const rows = format === 'csv' || format === 'table' ? items.map((item) => flat(item, format)) : items;
    const columns = Object.keys(rows[0]!);
    if (format === 'csv') process.stdout.write(formatCsv(rows, columns, header !== (header = columns.join())));
    else if (once && format !== 'jsonl') all.push(rows);
    else printRows(rows, format);
  }
  if (format === 'json' || format === 'table') printRows(all.flat(), format, { empty: `${name} has no rows.` });
}
