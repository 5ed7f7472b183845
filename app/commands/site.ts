import type { Command } from 'commander';
import { DAY_MS } from '../../knowledge/model/time.js';
import { examples, formatOption, repeated, timeArgument, urlArgument } from '../cli/options.js';

export function register(program: Command): void {
  program
    .command('init')
    .description('write a commented starter site, in shadow mode')
    .argument('<dir>', 'a new or empty folder')
    .option('--prometheus <url>', 'find the services and servers in this Prometheus', urlArgument)
    .option('--token-env <name>', 'the environment variable that holds its bearer token')
    .addHelpText('after', examples('headroom init my-site', 'headroom init my-site --prometheus http://localhost:9090'))
    .action(async (folder, options) => (await import('../cli/init.js')).init(folder, options));

  program
    .command('check')
    .description('report every fault in a site')
    .argument('<site>', "the site's folder")
    .option('--connect', 'also try each driver, changing nothing')
    .addOption(formatOption())
    .addHelpText('after', examples('headroom check my-site', 'headroom check my-site --connect'))
    .action(async (folder, options) => (await import('../cli/check.js')).check(folder, options));

  program
    .command('schedule')
    .description('list the timer firings in [from, to)')
    .argument('<site>', "the site's folder")
    .option('--from <time>', 'the start; now by default', timeArgument)
    .option('--to <time>', 'the end; a week after the start by default', timeArgument)
    .option('--operation <name>', 'only this operation; may be repeated', repeated)
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom schedule my-site',
        'headroom schedule my-site --from 2027-03-27 --to 2027-03-30 --format jsonl',
      ),
    )
    .action(async (folder, options, command: Command) => {
      const from: number = options.from ?? Date.now();
      const to: number = options.to ?? from + 7 * DAY_MS;
      if (to < from) command.error('error: --to is before --from');
      (await import('../cli/schedule.js')).schedule(folder, { ...options, from, to });
    });

  program
    .command('test')
    .description("run a site's *.test.yaml scenarios on a virtual clock, with simulated servers")
    .argument('<site>', "the site's folder")
    .option('--only <text>', 'only the tests with this in their name')
    .addOption(formatOption())
    .addHelpText('after', examples('headroom test my-site', 'headroom test my-site --only weekend'))
    .action(async (folder, options) => (await import('../cli/scenario-tests.js')).runScenarioTests(folder, options));

  program
    .command('schema')
    .description("print the JSON Schema of a site's files, for editors")
    .addHelpText('after', examples('headroom schema > headroom.schema.json'))
    .action(async () => (await import('../cli/schema.js')).printSchema());
}
