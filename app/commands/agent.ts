import type { Command } from 'commander';
import type { AgentOptions } from '../cli/agent.js';
import { examples, repeated } from '../cli/options.js';

export function register(program: Command): void {
  program
    .command('agent')
    .description('sample this machine or named processes, follow logs, and send both to Headroom')
    .option('--url <url>', 'where Headroom listens (default: HEADROOM_URL)')
    .option('--token-file <file>', 'a file that holds an ingest token (default: the token in HEADROOM_TOKEN)')
    .option('--server <name>', "this server's name in the site (default: the host name up to its first dot)")
    .option('--interval <duration>', "how often to sample; match the service's interval", '10s')
    .option('--process <name>', 'measure processes of this name and their children, not the machine', repeated)
    .option('--pid-file <file>', 'measure the process in this file and its children, not the machine', repeated)
    .option('--cores <number>', "the cores that are 100% CPU for those processes (default: the machine's)")
    .option('--metrics <url>', "the application's Prometheus or OpenMetrics endpoint")
    .option('--transactions <selector>', 'the counter or gauge there that measures load')
    .option('--class-label <label>', 'the label that splits that load into request classes')
    .option('--latency <selector>', 'the histogram or summary there that measures response time, in seconds')
    .option('--memory <selector>', 'a gauge there to use as memory, such as the heap after collection')
    .option('--users <selector>', 'a gauge there that counts users')
    .option('--access-log <file>', 'count each line of this file as a transaction')
    .option('--log <file>', 'send each new line of this file as a message', repeated)
    .option('--id-pattern <pattern>', "a regular expression that finds a message's id in a line")
    .option(
      '--buffer <folder>',
      'where unsent data and log positions are kept (default: under ~/.local/state/headroom)',
    )
    .option('--buffer-size <size>', 'past this, the oldest unsent data are dropped', '256 MB')
    .addHelpText(
      'after',
      examples(
        'headroom agent --url https://headroom.example.com --access-log /var/log/nginx/access.log',
        'headroom agent --url https://headroom.example.com --process java --log /var/log/shop.log \\',
        '  --metrics http://127.0.0.1:8080/metrics --transactions http_requests_total',
      ),
    )
    .action(async (options: AgentOptions) => (await import('../cli/agent.js')).runAgent(options));
}
