import type { Command } from 'commander';
import { dataOption, examples } from '../cli/options.js';

export function register(program: Command): void {
  program
    .command('backup')
    .description('copy the store and history to one file; Headroom may be running')
    .argument('<file>', 'the file to write')
    .addOption(dataOption())
    .addHelpText('after', examples('headroom backup monday.backup --data /var/lib/headroom'))
    .action(async (file: string, { data }: { data: string }) => (await import('../cli/backup.js')).backUp(data, file));

  program
    .command('restore')
    .description('make a data folder from a backup; Headroom then starts frozen')
    .argument('<file>', 'a file that "headroom backup" wrote')
    .addOption(dataOption())
    .addHelpText('after', examples('headroom restore monday.backup --data /var/lib/headroom'))
    .action(async (file: string, { data }: { data: string }) => (await import('../cli/backup.js')).restore(file, data));
}
