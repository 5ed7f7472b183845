import type { Command } from 'commander';
import { columnOption } from './files.js';
import { dataOption, timeArgument } from './options.js';

export interface RecordedOptions {
  readonly samples?: string[];
  readonly classes?: string[];
  readonly deploys?: string[];
  readonly messages?: string[];
  readonly column?: string[];
  readonly from?: number;
  readonly to?: number;
  readonly data: string;
  readonly service?: string;
}

/** The options of a command that reads files, or else stored history or Prometheus. */
export const withRecordedOptions = (command: Command): Command =>
  command
    .addOption(columnOption())
    .option('--from <time>', 'with no file, read stored history or Prometheus from this time', timeArgument)
    .option('--to <time>', 'up to this time (default: now, or the end of the files)', timeArgument)
    .addOption(dataOption())
    .option('--service <name>', 'only this service');
