import type { Command } from 'commander';
import { DEFAULT_PORT } from '../cli/client-options.js';
import { examples, portArgument } from '../cli/options.js';

export function register(program: Command): void {
  program
    .command('demo')
    .description('run the whole loop on real local processes')
    .option('--port <port>', "the console's port", portArgument, DEFAULT_PORT)
    .addHelpText('after', examples('headroom demo', 'headroom demo --port 8080'))
    .action(async ({ port }: { port: number }) => (await import('../cli/demo.js')).demo(port));
}
