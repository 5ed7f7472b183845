import { Option, type Command } from 'commander';
import { columnOption } from '../cli/files.js';
import { examples, repeated } from '../cli/options.js';

const work = () => import('../cli/import.js');

export function register(program: Command): void {
  const group = program
    .command('import')
    .description("write a site's servers from CSV, an Ansible inventory or NetBox")
    .addHelpText(
      'after',
      examples('headroom import csv servers.csv --output site/servers.yaml', 'headroom import ansible --help'),
    );
  const source = (usage: string, description: string): Command =>
    group
      .command(usage)
      .description(description)
      .option('-o, --output <file>', 'write this file, in place of printing');

  source('csv <file>', 'a row for each server: name, service, address, cores, memory; other columns become labels')
    .addOption(columnOption())
    .addHelpText(
      'after',
      examples(
        'headroom import csv servers.csv -o site/servers.yaml',
        'headroom import csv rack7.csv --column service:=shop --column "memory=RAM:GiB"',
      ),
    )
    .action(async (file, options) => (await work()).fromCsv(file, options));

  source('ansible <file>', 'an inventory in INI or YAML, with the group_vars and host_vars beside it')
    .option('--service <group>', 'a group that is a service; hosts in no such group are left out', repeated)
    .option('--label <variable>', 'a variable to keep as a label', repeated)
    .addHelpText('after', examples('headroom import ansible inventory.ini --service web --service db --label rack'))
    .action(async (file, options) => (await work()).fromAnsible(file, options));

  source('netbox <url>', 'devices and virtual machines, by role; the token is read from NETBOX_TOKEN')
    .option('--service <role>', 'keep only this role', repeated)
    .option('--filter <name=value>', "one of NetBox's own filters", repeated)
    .addOption(new Option('--only <kind>', 'read one kind of machine').choices(['devices', 'virtual-machines']))
    .addHelpText(
      'after',
      examples('headroom import netbox https://netbox.example.com --filter site=tokyo --service web'),
    )
    .action(async (url, options) => (await work()).fromNetBox(url, options));
}
