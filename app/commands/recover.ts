import type { Command } from 'commander';
import { dataOption, examples, formatOption, repeated } from '../cli/options.js';
import type { RecoverOptions } from '../cli/recover.js';

export function register(program: Command): void {
  program
    .command('recover')
    .description('power on and rejoin every server, even when Headroom is down')
    .argument('<site>', "the site's folder")
    .option('--service <name>', 'only this service; repeat for several', repeated)
    .option('--except <servers>', 'leave these alone: a name or a range; repeat for several', repeated)
    .option('--dry-run', 'only say what would be done')
    .addOption(dataOption())
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples('headroom recover ./site', "headroom recover ./site --service shop --except 'web[07-09]' --dry-run"),
    )
    .action(async (site: string, options: RecoverOptions) => {
      const { recoverSite } = await import('../cli/recover.js');
      await recoverSite(site, options);
    });
}
