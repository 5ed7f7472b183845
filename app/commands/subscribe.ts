import type { Command } from 'commander';
import { asClient, type ClientOptions } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

export function register(program: Command): void {
  asClient(program.command('subscribe').description('follow a published query, or read a stored table'))
    .argument('[name]', 'without one, list what this token may read')
    .option('--after <position>', 'go on after a position, or from "now"', 'start')
    .option('--once', 'stop when there is nothing more to read')
    .addHelpText(
      'after',
      examples(
        'headroom subscribe',
        'headroom subscribe hot --format jsonl --after 1200',
        'headroom subscribe peaks --once --format csv',
      ),
    )
    .action(
      async (
        name: string | undefined,
        options: ClientOptions & { after: string; once?: boolean },
        command: Command,
      ) => {
        if (name !== undefined && options.format === 'json' && !options.once)
          command.error('error: a JSON array needs an end; add --once, or use --format jsonl');
        await (await import('../cli/subscribe.js')).subscribe(name, options);
      },
    );
}
