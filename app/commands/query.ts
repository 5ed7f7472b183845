import type { Command } from 'commander';
import { examples, formatOption, repeated, timeArgument } from '../cli/options.js';

export function register(program: Command): void {
  program
    .command('query')
    .description('run continuous queries (CQL) over files')
    .argument('<file>', 'the CQL: streams, tables and queries')
    .option('--input <name=file>', 'rows for a stream or table, as CSV or JSON Lines; - is standard input', repeated)
    .option(
      '--column <input.name=header>',
      'where a column is in its file, like "readings.cost=Cost per call"',
      repeated,
    )
    .option('--output <name>', 'the query to print; the last one by default')
    .option('--until <time>', 'where time stops; at the last input row by default', timeArgument)
    .option('--explain', "print each query's plan and memory bound, and run nothing")
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom query costly.cql --input readings=readings.csv --input designs=designs.csv',
        'headroom query silent.cql --input samples=day.jsonl --until 2027-01-19T00:00Z --format jsonl',
        'headroom query costly.cql --explain',
      ),
    )
    .action(async (file, options, command) => (await import('../cli/query.js')).query(file, options, command));
}
