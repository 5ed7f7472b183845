import { Option, type Command } from 'commander';
import { asClient } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

const work = () => import('../cli/status.js');

export function register(program: Command): void {
  asClient(program.command('status'))
    .description('show the services, least headroom first; or one, and what Headroom is doing about it')
    .argument('[service]')
    .addHelpText('after', examples('headroom status', 'headroom status shop', 'headroom status --format json'))
    .action(async (service, options) => (await work()).printStatus(service, options));

  asClient(program.command('series'))
    .description('print what the console charts: load, capacity, use and cost per transaction')
    .argument('<service>')
    .option('--server <name>', 'one server, not the whole service')
    .option('--from <time>', 'ISO 8601, or a time like now-6h', 'now-1h')
    .option('--to <time>', 'where the range ends', 'now')
    .option('--marks', 'list the findings, plans and deploys of the range instead')
    .addHelpText(
      'after',
      examples('headroom series shop --from now-7d --format csv', 'headroom series shop --server web01 --marks'),
    )
    .action(async (service, options) => (await work()).printSeries(service, options));

  const fleet = program.command('fleet').description('show the CMS: servers, services and drift');
  asClient(fleet.command('servers', { isDefault: true }))
    .description('list servers with their latest figures')
    .option('--service <name>', 'only this service’s')
    .option('--search <text>', 'part of a name, or of label=value')
    .addOption(
      new Option('--condition <condition>', 'only those').choices([
        'serving',
        'standby',
        'off',
        'silent',
        'maintenance',
      ]),
    )
    .addOption(
      new Option('--sort <by>', 'figures go from high to low').choices([
        'name',
        'transactions',
        'cpu',
        'memory',
        'cost',
      ]),
    )
    .addHelpText(
      'after',
      examples('headroom fleet --sort cpu | head', 'headroom fleet --service shop --search rack=r1'),
    )
    .action(async (options) => (await work()).printServers(options));
  asClient(fleet.command('services'))
    .description('list services with their limits and dependencies')
    .addHelpText('after', examples('headroom fleet services'))
    .action(async (options) => (await work()).printServices(options));
  asClient(fleet.command('drift'))
    .description('list where the fleet differs from the site, or from what plans last did')
    .addHelpText('after', examples('headroom fleet drift --format json'))
    .action(async (options) => (await work()).printDrift(options));
  fleet.addHelpText(
    'after',
    examples('headroom fleet --sort cpu | head', 'headroom fleet services', 'headroom fleet drift'),
  );
}
