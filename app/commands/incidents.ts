import type { Command } from 'commander';
import type { IncidentView, Resemblance } from '../api/routes/incidents.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

type MarkOptions = ClientOptions & { server: string; at: string; service?: string; lead?: string; plan?: string };

export function register(program: Command): void {
  const incidents = program
    .command('incidents')
    .description('mark past incidents, to be told when a server resembles the lead-up to one')
    .addHelpText(
      'after',
      examples(
        'headroom incidents mark "Cache leak" --server web03 --at 2027-01-18T09:40Z --lead 1h',
        'headroom incidents compare FINDING',
        'headroom incidents forget ID',
      ),
    );

  asClient(incidents.command('list', { isDefault: true }).description('list the marked incidents')).action(
    async (options: ClientOptions) => {
      const { client, printRows } = await connect(options);
      printRows(await client.list<IncidentView>('/api/v1/incidents'), options.format, {
        columns: ['id', 'time', 'server', 'lead', 'moved', 'operation', 'title'],
        empty: 'No incident is marked.',
      });
    },
  );

  asClient(incidents.command('mark').description('mark a past incident').argument('<title>'))
    .requiredOption('--server <name>', 'where it showed')
    .requiredOption('--at <time>', 'when it struck, which is the end of the lead-up')
    .option('--lead <duration>', 'how long the lead-up was; 40m by default')
    .option('--plan <id>', 'the plan that helped; by default the nearest one that succeeded')
    .option('--service <name>', 'for a server that is gone')
    .addHelpText('after', examples('headroom incidents mark "Cache leak" --server web03 --at now-2h --lead 1h'))
    .action(async (title: string, { server, at: time, service, lead, plan, ...options }: MarkOptions) => {
      const { client, printRecord } = await connect(options);
      const marking = { title, server, time, service, lead, plan: plan && (await client.fullId('plan', plan)) };
      printRecord(await client.send<IncidentView>('POST', '/api/v1/incidents', marking), options.format);
    });

  asClient(
    incidents.command('compare').description('the two curves behind a resemblance finding').argument('<finding>'),
  ).action(async (id: string, options: ClientOptions) => {
    const { client } = await connect(options);
    const { printResemblance } = await import('../cli/resemblance.js');
    printResemblance(
      await client.get<Resemblance>(
        `/api/v1/findings/${encodeURIComponent(await client.fullId('finding', id))}/resemblance`,
      ),
      options.format,
    );
  });

  asClient(incidents.command('forget').description('stop watching for an incident').argument('<id>')).action(
    async (given: string, options: ClientOptions) => {
      const { client } = await connect(options);
      const id = await client.fullId('incident', given);
      await client.send('DELETE', `/api/v1/incidents/${encodeURIComponent(id)}`);
      console.error(`Forgot the incident ${id}.`);
    },
  );
}
