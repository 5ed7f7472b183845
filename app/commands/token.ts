import { Option, type Command } from 'commander';
import { roles } from '../../knowledge/model/actor.js';
import type { NewTokenView, TokenView } from '../api/routes/tokens.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { examples } from '../cli/options.js';

export function register(program: Command): void {
  const token = program
    .command('token')
    .description('list, make and revoke tokens')
    .addHelpText(
      'after',
      examples(
        'headroom token create agents --role ingest',
        'headroom token create on-call --role operator approver --expires 90d',
        'headroom token revoke agents',
      ),
    );

  asClient(token.command('list', { isDefault: true }).description('list the tokens')).action(
    async (options: ClientOptions) => {
      const { client, printRows } = await connect(options);
      printRows(await client.list<TokenView>('/api/v1/tokens'), options.format);
    },
  );

  asClient(token.command('create').description('make a token, and print its secret'))
    .argument('<name>', 'what the audit trail will call its holder')
    .addOption(new Option('--role <roles...>', 'what it may do').choices(roles).makeOptionMandatory())
    .option('--expires <duration>', 'how long it lasts, such as 90d')
    .addHelpText('after', examples('headroom token create on-call --role operator approver --expires 90d'))
    .action(async (name: string, options: ClientOptions & { role: string[]; expires?: string }) => {
      const { client, printRecord } = await connect(options);
      const made = await client.send<NewTokenView>('POST', '/api/v1/tokens', {
        name,
        roles: options.role,
        expires_in: options.expires,
      });
      if (options.format !== 'table') return printRecord(made, options.format);
      console.error(`Made the token ${name}. Keep its secret now; it is not shown again.`);
      console.log(made.token);
    });

  asClient(token.command('revoke').description('revoke a token, and end its sessions'))
    .argument('<name>')
    .action(async (name: string, options: ClientOptions) => {
      await (await connect(options)).client.send('DELETE', `/api/v1/tokens/${encodeURIComponent(name)}`);
      console.error(`Revoked the token ${name}.`);
    });
}
