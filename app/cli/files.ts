import { Option } from 'commander';
import { formatCount } from '../../knowledge/model/format.js';
import type { Batch } from '../../analyze/cql/batch.js';
import type { Progress, ReadOptions, WantedColumn } from '../../monitor/files/read.js';
import { repeated } from './options.js';

/** Its values are the `mappings` of `readFileBatches`. */
export const columnOption = (): Option =>
  new Option(
    '--column <name=header>',
    'where a column is and its unit, like "memory=Used:MB", or one value for every row, like server:=web01',
  ).argParser(repeated);

/** Reads a file for a command: a terminal sees progress, and refused values are mentioned at the end. */
export async function* readFileBatches(
  file: string,
  columns: readonly WantedColumn[],
  options: Omit<ReadOptions, 'onProgress'> = {},
): AsyncGenerator<Batch> {
  const { readBatches } = await import('../../monitor/files/read.js');
  let refused = 0;
  let showAt = Date.now() + 1000;
  const onProgress = (progress: Progress): void => {
    refused = progress.refused;
    if (!process.stderr.isTTY || Date.now() < showAt) return;
    showAt = Date.now() + 250;
    const share = progress.totalBytes ? ` (${Math.floor((100 * progress.bytes) / progress.totalBytes)}%)` : '';
    process.stderr.write(`\x1b[KRead ${progress.rows} rows${share}\r`);
  };
  try {
    yield* readBatches(file, columns, { ...options, onProgress });
  } finally {
    if (process.stderr.isTTY) process.stderr.write('\x1b[K');
  }
  if (refused > 0) console.error(`${file}: left out ${formatCount(refused, 'value')}: NaN, infinite or below zero.`);
}
