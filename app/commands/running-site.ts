import type { Command } from 'commander';
import { asClient } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

const work = () => import('../cli/running-site.js');

export function register(program: Command): void {
  const site = program
    .command('site')
    .description('read and edit the site of a running Headroom')
    .addHelpText(
      'after',
      examples(
        'headroom site operations',
        'headroom site show operations.yaml > edited.yaml',
        'headroom site diff operations.yaml edited.yaml',
      ),
    );
  const command = (name: string, description: string, example: string): Command =>
    asClient(site.command(name))
      .description(description)
      .addHelpText('after', examples(`headroom site ${example}`));

  command('operations', 'list the operations, with each timer’s next firing', 'operations').action(async (options) =>
    (await work()).printOperations(options),
  );
  command('firings', 'list the timers’ coming firings', 'firings --to now+30d')
    .option('--from <time>', 'ISO 8601, or a time like now+1d', 'now')
    .option('--to <time>', 'where the range ends', 'now+7d')
    .action(async (options) => (await work()).printFirings(options));
  command('rules', 'list the message rules', 'rules --format json').action(async (options) =>
    (await work()).printRules(options),
  );
  command(
    'queries [name]',
    'list the running queries with their rate and memory, or print one’s CQL',
    'queries',
  ).action(async (name, options) => (await work()).printQueries(name, options));
  command(
    'try <cql-file>',
    'run CQL over the latest stored rows, and print what its last query gives',
    'try hot.cql --from now-1h',
  )
    .option('--from <time>', 'ISO 8601, or a time like now-1h', 'now-15m')
    .option('--to <time>', 'where the range ends', 'now')
    .action(async (file, options) => (await work()).tryQuery(file, options));
  command('starter [pattern]', 'list the starters for operations, or print one', 'starter error-recovery').action(
    async (pattern, options) => (await work()).printStarter(pattern, options),
  );
  command(
    'show [file]',
    'list the site’s files, or print one; its revision goes to standard error',
    'show operations.yaml > edited.yaml',
  ).action(async (file, options) => (await work()).showFile(file, options));
  command(
    'diff <file> <edited>',
    'check an edited copy of a file, and print the difference',
    'diff operations.yaml edited.yaml',
  ).action(async (file, edited, options) => (await work()).printDiff(file, edited, options));
  command(
    'save <file> <edited>',
    'replace a file with an edited copy, and reload the site',
    'save operations.yaml edited.yaml --revision 3fa9c1d2e4b7',
  )
    .requiredOption(
      '--revision <revision>',
      'the one that "site show" printed, or "new"; a file changed since is not overwritten',
    )
    .option('--reason <text>', 'for the audit trail')
    .action(async (file, edited, options) => (await work()).saveFile(file, edited, options));
}
