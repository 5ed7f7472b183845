import type { Command } from 'commander';
import { onSiteOrAsClient } from './client-options.js';
import { columnOption } from './files.js';
import { dataOption, timeArgument } from './options.js';

export interface LoadOptions {
  readonly demand?: string;
  readonly column?: string[];
  readonly prometheus?: boolean;
  readonly data: string;
  readonly url: string;
  readonly from?: number;
  readonly to?: number;
}

/** Adds the site, and the options that say where recorded load is. `local` are other options that need the site. */
export function withLoadOptions(command: Command, defaultSpan: string, ...local: string[]): Command {
  return onSiteOrAsClient(command, 'demand', 'column', 'prometheus', 'data', ...local)
    .option('--demand <file>', 'a file of time,transactions for the whole service')
    .addOption(columnOption())
    .addOption(command.createOption('--prometheus', 'read the Prometheus that the service names').conflicts('demand'))
    .addOption(dataOption())
    .option('--from <time>', `where to begin; all of a file, or else ${defaultSpan} before the end`, timeArgument)
    .option('--to <time>', 'where to end; now by default', timeArgument);
}

export interface Written {
  /** The what-ifs as they were written, under their names in the API. */
  readonly written: Readonly<Record<string, string>>;
}

/** Reads the what-if options as the site would. It waits for the action, since the schemas are slow to load. */
export async function withWhatIfs<Options extends object>(
  command: Command,
  options: Options,
): Promise<Options & Written> {
  const { whatIfValues } = await import('../../scenarios/backtest/what-if.js');
  const written: Record<string, string> = {};
  const values = Object.entries(whatIfValues).flatMap(([name, schema]) => {
    const option = command.options.find(({ long }) => long === `--${name.replace('_', '-')}`);
    const text: unknown = option && Reflect.get(options, option.attributeName());
    if (!option || typeof text !== 'string') return [];
    written[name] = text;
    const { data, error } = schema.safeParse(text);
    return error
      ? command.error(`error: option '${option.flags}': ${error.issues[0]!.message}.`)
      : [[option.attributeName(), data]];
  });
  return { ...options, ...Object.fromEntries(values), written };
}
