import { pipeline } from 'node:stream/promises';
import { Option, type Command } from 'commander';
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
  all?: boolean;
};

export function register(program: Command): void {
  asClient(program.command('audit').description('who did what and why, newest first'))
    .option('--actor <name>', "only this token's or person's")
    .option('--action <action>', 'only this action, such as plan.approved')
    .option('--subject <id>', 'only about this plan, finding or token')
    .option('--from <time>', 'from this time', timeArgument)
    .option('--to <time>', 'until this time', timeArgument)
    .addOption(limitOption())
    .addOption(new Option('--all', 'every entry, as CSV or JSON Lines').conflicts('limit'))
    .addHelpText('after', examples('headroom audit --from now-1d', 'headroom audit --all --format csv > audit.csv'))
    .action(async ({ url, format, limit, all, ...filter }: AuditOptions, command: Command) => {
      if (all && format !== 'csv' && format !== 'jsonl')
        command.error('error: --all needs --format csv or --format jsonl');
      const { client, printRows } = await connect({ url, format });
      if (all) {
        const entries = await client.request('GET', '/api/v1/audit/export', { query: { ...filter, format } });
        return pipeline(entries, process.stdout, { end: false });
      }
      printRows(await client.list<AuditView>('/api/v1/audit', filter, limit), format, {
        columns: ['time', 'actor', 'action', 'subject', 'reason'],
      });
    });
}
