import { valueAt, type Batch } from '../../analyze/cql/batch.js';
import { formatTime } from '../../knowledge/model/format.js';
import type { SiteStream, StreamColumn } from './site-streams.js';

function shown({ type }: StreamColumn, value: number | string): number | string | boolean {
  return type === 'timestamp' ? formatTime(Number(value)) : type === 'boolean' ? value === 1 : value;
}

/** Stored rows as JSON Lines that can be posted again. */
export async function* asPosted({ columns }: SiteStream, batches: AsyncIterable<Batch>): AsyncGenerator<string> {
  for await (const batch of batches) {
    let text = '';
    for (let row = 0; row < batch.length; row++) {
      const fields = columns.flatMap((column) => {
        const value = valueAt(batch.columns[column.stored], row);
        return value === null ? [] : [[column.name, shown(column, value)]];
      });
      text += `${JSON.stringify(Object.fromEntries(fields))}\n`;
      if (text.length < 2 ** 18 && row + 1 < batch.length) continue;
      yield text;
      text = '';
    }
  }
}
