import { Option, type Command } from 'commander';
import type { Page } from '../api/route.js';
import type { ControlView } from '../api/routes/controls.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { countArgument, examples } from '../cli/options.js';

type Options = ClientOptions & { for?: string; until?: string; reason?: string; end?: boolean; allowGrowth?: boolean };

/** Makes a change, or none, and prints the controls that are then in force. */
async function change(
  options: ClientOptions,
  method: string,
  path: string,
  given: { body?: object; query?: Record<string, string | undefined> } = {},
): Promise<void> {
  const { client, printRows } = await connect(options);
  const { items } = await client.send<Page<ControlView>>(method, `/api/v1/${path}`, given.body, given.query);
  const rows = items.map((item) =>
    options.format === 'table' && 'allowGrowth' in item && item.allowGrowth
      ? { ...item, kind: `${item.kind}, growth allowed` }
      : item,
  );
  printRows(rows, options.format, {
    columns: ['kind', 'subject', 'servers', 'by', 'until', 'reason'],
    empty: 'No controls are in force.',
  });
}

const terms = ({ for: duration, until, reason }: Options): object => ({ for: duration, until, reason });

const lasting = (command: Command): Command =>
  asClient(command)
    .addOption(new Option('--for <duration>', 'how long, such as 2h').conflicts('until'))
    .option('--until <time>', 'until then, such as 2027-01-18T09:00:00Z')
    .option('--reason <text>', 'why, for plans and the audit trail')
    .addOption(new Option('--end', 'end it now').conflicts(['for', 'until', 'allowGrowth']));

export function register(program: Command): void {
  asClient(program.command('controls').description('list the freezes, holds, maintenance and breakers in force'))
    .addHelpText('after', examples('headroom controls'))
    .action((options: ClientOptions) => change(options, 'GET', 'controls'));

  lasting(program.command('freeze').description('stop every change').argument('[service]', 'only in this service'))
    .option('--allow-growth', 'still add capacity')
    .addHelpText(
      'after',
      examples(
        'headroom freeze --reason "incident in progress"',
        'headroom freeze shop --for 2h --allow-growth',
        'headroom freeze --end',
      ),
    )
    .action((service: string | undefined, options: Options) =>
      options.end
        ? change(options, 'DELETE', 'freeze', { query: { service, reason: options.reason } })
        : change(options, 'PUT', 'freeze', { body: { service, allowGrowth: options.allowGrowth, ...terms(options) } }),
    );

  lasting(program.command('hold').description('keep at least this many servers serving, for a time'))
    .argument('<service>')
    .argument('[servers]', 'how many', countArgument)
    .addHelpText(
      'after',
      examples('headroom hold shop 10 --for 1h --reason "sale at noon"', 'headroom hold shop --end'),
    )
    .action((service: string, servers: number | undefined, options: Options, command: Command) => {
      const path = `holds/${encodeURIComponent(service)}`;
      if (options.end) return change(options, 'DELETE', path, { query: { reason: options.reason } });
      if (servers === undefined || !(options.for ?? options.until))
        command.error('error: a hold needs a number of servers, and --for or --until');
      return change(options, 'PUT', path, { body: { servers, ...terms(options) } });
    });

  lasting(program.command('maintenance').description('have Headroom neither change servers nor count on them'))
    .argument('<servers...>', 'names, or ranges')
    .addHelpText(
      'after',
      examples(
        "headroom maintenance web07 'web[10-12]' --for 4h --reason 'new disks'",
        'headroom maintenance web07 --end',
      ),
    )
    .action((servers: string[], options: Options) =>
      change(options, 'POST', options.end ? 'maintenance/end' : 'maintenance', {
        body: { servers, ...terms(options) },
      }),
    );

  asClient(program.command('unquiet').description('let a rejected proposal be made again now').argument('<operation>'))
    .argument('[service]', 'the service that "headroom controls" shows for it, if any')
    .option('--reason <text>', 'why, for the audit trail')
    .addHelpText('after', examples('headroom unquiet grow shop --reason "the load test is over"'))
    .action((operation: string, service: string | undefined, options: Options) =>
      change(options, 'DELETE', `quiets/${encodeURIComponent(operation)}`, {
        query: { service, reason: options.reason },
      }),
    );

  asClient(program.command('reset-breaker').description('let Headroom act on a service again').argument('<service>'))
    .option('--reason <text>', 'why, for the audit trail')
    .addHelpText('after', examples('headroom reset-breaker shop --reason "the other autoscaler is gone"'))
    .action((service: string, options: Options) =>
      change(options, 'POST', `breakers/${encodeURIComponent(service)}/reset`, { body: { reason: options.reason } }),
    );
}
