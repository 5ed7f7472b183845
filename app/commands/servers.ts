import { Option, type Command } from 'commander';
import type { Page } from '../api/route.js';
import type { ServerHistoryView, ServerView } from '../api/routes/servers.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

type Options = ClientOptions & { service?: string; power?: string; from?: string; to?: string };

export function register(program: Command): void {
  asClient(program.command('servers').description("list servers with their observed state, or show one's history"))
    .argument('[name]', "show this server's changes of state")
    .option('--service <name>', "only this service's")
    .addOption(
      new Option('--power <state>', 'only those in this state').choices([
        'on',
        'off',
        'starting',
        'stopping',
        'unknown',
      ]),
    )
    .option('--from <time>', 'where the history begins (default: a week ago)')
    .option('--to <time>', 'where it ends (default: now)')
    .addHelpText(
      'after',
      examples('headroom servers --service shop --power off', 'headroom servers web07 --from now-2d'),
    )
    .action(async (name: string | undefined, { service, power, from, to, ...options }: Options) => {
      const { client, printRows } = await connect(options);
      if (name === undefined) {
        const columns = ['name', 'service', 'power', 'ready', 'traffic', 'maintenance', 'serving', 'since'];
        return printRows(await client.list<ServerView>('/api/v1/servers', { service, power }), options.format, {
          columns,
          empty: 'No servers.',
        });
      }
      const { items } = await client.get<Page<ServerHistoryView>>(
        `/api/v1/servers/${encodeURIComponent(name)}/history`,
        { from, to },
      );
      printRows(items, options.format, { columns: ['time', 'power', 'ready', 'traffic', 'maintenance', 'plan'] });
    });
}
