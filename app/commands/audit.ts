import type { Command } from 'commander';
import type { AuditView } from '../api/routes/audit.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { examples, limitOption, timeArgument } from '../cli/options.js';

type AuditOptions = ClientOptions & {
  actor?: string;
  action?: string;
  subject?: string;
  from?: number;
  to?: number;
  limit: number;
};

export function register(program: Command): void {
  asClient(program.command('audit').description('who did what and why, newest first'))
    .option('--actor <name>', "only this token's or person's")
    .option('--action <action>', 'only this action, such as plan.approved')
    .option('--subject <id>', 'only about this plan, finding or token')
    .option('--from <time>', 'from this time', timeArgument)
    .option('--to <time>', 'until this time', timeArgument)
    .addOption(limitOption())
    .addHelpText(
      'after',
      examples('headroom audit --from now-1d', 'headroom audit --limit 100000 --format csv > audit.csv'),
    )
    .action(async ({ url, format, limit, ...filter }: AuditOptions) => {
      const { client, printRows } = await connect({ url, format });
      printRows(await client.list<AuditView>('/api/v1/audit', filter, limit), format, {
        columns: ['time', 'actor', 'action', 'subject', 'reason'],
      });
    });
}
