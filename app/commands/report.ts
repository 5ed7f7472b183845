import type { Command } from 'commander';
import { withLoadOptions, withWhatIfs } from '../cli/load-options.js';
import { examples, formatOption, formats } from '../cli/options.js';

export function register(program: Command): void {
  const command = program
    .command('report')
    .description('the capacity review: peaks, when each pool runs out, the date to order by, and cost')
    .option('--service <name>', 'review one service, and not all');
  withLoadOptions(command, 'a year')
    .option('--growth <percent>', 'what if load grew this much a year, in place of its trend')
    .option('--cost-change <percent>', 'what if each transaction cost this much more')
    .option('--lose <label>', 'what if the largest group of servers, such as a rack, were lost')
    .option('--html <file>', 'write the review with plots')
    .addOption(formatOption().choices([...formats, 'html']))
    .addHelpText(
      'after',
      examples(
        'headroom report site --html review.html',
        'headroom report --url https://headroom.example.com',
        'headroom report site --prometheus --growth 40% --lose rack --format csv',
        'headroom report site --service shop --demand load.csv --cost-change 15%',
      ),
    )
    .action(async (site, options) =>
      (await import('../cli/report.js')).report(site, await withWhatIfs(command, options)),
    );
}
