import type { Command } from 'commander';
import type { ClusterView } from '../api/cluster-view.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { dataOption, examples } from '../cli/options.js';
import { partitionsOption, storeHelp } from '../cli/store-options.js';

export function register(program: Command): void {
  const cluster = program
    .command('cluster')
    .description('show the nodes and partitions, or move a data folder into PostgreSQL')
    .addHelpText(
      'after',
      examples(
        'headroom cluster',
        'headroom cluster nodes --format json',
        'headroom cluster adopt --data /var/lib/headroom',
      ),
    );

  const listing = (part: 'nodes' | 'partitions', description: string, columns: string[]): void =>
    void asClient(cluster.command(part, { isDefault: part === 'partitions' }).description(description)).action(
      async (options: ClientOptions) => {
        const { client, printRows } = await connect(options);
        const items: readonly object[] = (await client.get<ClusterView>('/api/v1/cluster'))[part];
        printRows(items, options.format, { columns });
      },
    );
  listing('partitions', 'each partition, with its node and lag', [
    'partition',
    'node',
    'epoch',
    'lag_seconds',
    'servers',
    'services',
  ]);
  listing('nodes', 'each node, with its roles and state', [
    'name',
    'roles',
    'host',
    'state',
    'partitions',
    'revision',
    'faults',
  ]);

  cluster
    .command('adopt')
    .description("copy a stopped Headroom's data folder into an empty PostgreSQL database")
    .addOption(dataOption())
    .addOption(partitionsOption())
    .addHelpText(
      'after',
      `\n${storeHelp}\n${examples('HEADROOM_STORE=postgres://headroom@db/headroom headroom cluster adopt --data /var/lib/headroom')}`,
    )
    .action(async ({ data, partitions }: { data: string; partitions?: number }) =>
      (await import('../cli/adopt.js')).adopt(data, partitions),
    );
}
