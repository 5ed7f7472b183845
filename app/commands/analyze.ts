import { Option, type Command } from 'commander';
import type { Sizing } from '../../analyze/capacity/settings.js';
import { examples, formatOption, repeated, type Format } from '../cli/options.js';
import { withRecordedOptions, type RecordedOptions } from '../cli/recorded-options.js';

type Options = RecordedOptions & { format: Format };

/** Each is a key of a service's `sizing`, and is read in the same way. */
const sizingOptions = {
  transactions: ['<n>', 'the peak load'],
  requests_per_second: ['<n>', 'the peak rate of requests'],
  users: ['<n>', 'users at the peak, with --session and --requests-per-user'],
  session: ['<duration>', 'how long a user stays'],
  requests_per_user: ['<n>', 'requests in one session'],
  response_time: ['<duration>', 'the goal, where transactions are concurrent requests'],
  utilization: ['<percent>', 'the share of CPU and memory that may be used (default: 85%)'],
  safety: ['<factor>', 'what the load is multiplied by (default: 1)'],
  cpu_rating: ['<factor>', "the planned server's benchmark rating over the measured one's (default: 1)"],
} satisfies Record<keyof Sizing, [string, string]>;

const flagOf = (key: string): string => `--${key.replaceAll('_', '-')}`;

async function sizingFrom(command: Command): Promise<Sizing> {
  const { sizing } = await import('../../analyze/capacity/settings.js');
  const given = Object.keys(sizingOptions).map((key) => [
    key,
    command.getOptionValue(new Option(flagOf(key)).attributeName()),
  ]);
  const { data, error } = sizing.safeParse(Object.fromEntries(given.filter(([, text]) => text !== undefined)));
  return (
    data ??
    command.error(error!.issues.map(({ path, message }) => `error: ${flagOf(String(path[0]))}: ${message}`).join('\n'))
  );
}

export function register(program: Command): void {
  const analyze = program
    .command('analyze')
    .description('print the findings that recorded data would have raised')
    .argument('<site>', "the site's folder")
    .option(
      '--samples <file>',
      'time, server, transactions, cpu, memory, latency, users; - is standard input',
      repeated,
    )
    .option('--classes <file>', 'time, server, class, transactions', repeated)
    .option('--deploys <file>', 'time, service, version', repeated)
    .option('--messages <file>', 'time, source, id, level, text', repeated);
  withRecordedOptions(analyze)
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom analyze site --samples samples.csv --deploys deploys.csv',
        'headroom analyze site --samples top.csv --column server:=web01 --column "memory=Used:MB"',
        'headroom analyze site --messages messages.jsonl --format jsonl',
        'headroom analyze site --from now-7d',
      ),
    )
    .action(async (site: string, options: Options) => {
      if ((options.samples ?? options.messages ?? options.deploys ?? options.classes ?? options.from) === undefined) {
        analyze.error('error: there is nothing to analyze; give --samples, --messages or --from');
      }
      await (await import('../cli/analyze.js')).analyze(site, options);
    });

  const size = program
    .command('size')
    .description('work out the servers that a load needs, or fit design values to samples')
    .argument('<site>', "the site's folder");
  for (const [key, [value, description]] of Object.entries(sizingOptions))
    size.option(`${flagOf(key)} ${value}`, description);
  withRecordedOptions(size.option('--samples <file>', 'fit design values to these, and print them as YAML', repeated))
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom size site --transactions 5000 --safety 1.2',
        'headroom size site --users 60000 --session 10m --requests-per-user 40 --response-time 800ms',
        'headroom size site --samples samples.csv',
        'headroom size site --service shop --from now-7d',
      ),
    )
    .action(async (site: string, options: Options) => {
      const sizing = await sizingFrom(size);
      await (await import('../cli/size.js')).size(site, { ...options, sizing });
    });

  program
    .command('explain')
    .description("print the generated CQL and the site's own, with each query's plan and memory bound")
    .argument('<site>', "the site's folder")
    .option('--query <name>', 'only this query')
    .addOption(formatOption())
    .addHelpText('after', examples('headroom explain site', 'headroom explain site --query moving_40 --format json'))
    .action(async (site: string, options: { query?: string; format: Format }) => {
      (await import('../cli/explain.js')).explain(site, options);
    });
}
