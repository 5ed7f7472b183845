import { InvalidArgumentError, Option, type Command } from 'commander';
import { onSiteOrAsClient } from '../cli/client-options.js';
import { dataOption, examples, formatOption, timeArgument } from '../cli/options.js';

function loadArgument(text: string, earlier: [string, number][] = []): [string, number][] {
  const [, service, load] = /^(.+)=(\d+(?:\.\d+)?)$/.exec(text) ?? [];
  if (service === undefined) throw new InvalidArgumentError('Write it like shop=800.');
  return [...earlier, [service, Number(load)]];
}

export function register(program: Command): void {
  onSiteOrAsClient(program.command('energy'), 'load', 'data')
    .description("project the energy, cost and CO2 of the site's timers against always on, or show what was saved")
    .option('--from <time>', 'where to begin; now, or for the ledger 30 days before the end', timeArgument)
    .option('--to <time>', 'where to end; 30 days on, or for the ledger now', timeArgument)
    .option('--load <service=transactions>', 'a steady load to assume for a service', loadArgument)
    .addOption(new Option('--ledger', 'show what was really saved, from the store').conflicts('load'))
    .addOption(
      new Option('--by-day', 'with --ledger, a row for each day and not for each service').implies({ ledger: true }),
    )
    .addOption(dataOption())
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom energy site --from 2027-01-01 --to 2028-01-01',
        'headroom energy site --load shop=800 --format json',
        'headroom energy --ledger --by-day --from now-7d',
      ),
    )
    .action(async (site, options) => (await import('../cli/energy.js')).energy(site, options));
}
