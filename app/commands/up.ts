import { InvalidArgumentError, Option, type Command } from 'commander';
import { roles, type Role } from '../../knowledge/model/actor.js';
import { nodeRoles, type NodeRole } from '../../knowledge/model/node-role.js';
import type { OidcSettings } from '../auth/oidc.js';
import { DEFAULT_PORT } from '../cli/client-options.js';
import { dataOption, examples, portArgument, urlArgument } from '../cli/options.js';
import { partitionsOption, sharedStoreFrom, storeHelp } from '../cli/store-options.js';
import type { ClusterSettings, UpSettings } from '../up/settings.js';

interface UpOptions extends Pick<UpSettings, 'data' | 'host' | 'port' | 'publicUrl'> {
  readonly logLevel: string;
  readonly role?: readonly NodeRole[];
  readonly node?: string;
  readonly partitions?: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly oidcIssuer?: string;
  readonly oidcClientId?: string;
  readonly oidcScope: string;
  readonly oidcClaim: string;
  readonly oidcRole?: OidcSettings['roles'];
}

function groupRole(text: string, earlier: OidcSettings['roles'] = []): OidcSettings['roles'] {
  const [, group, role] = /^(.+)=(\w+)$/.exec(text) ?? [];
  if (!group || !roles.includes(role as Role))
    throw new InvalidArgumentError(`Write GROUP=ROLE, where the role is one of ${roles.join(', ')}.`);
  return [...earlier, { group, role: role as Role }];
}

function rolesArgument(text: string, earlier: readonly NodeRole[] = []): NodeRole[] {
  const given = text.split(',').map((role) => role.trim() as NodeRole);
  if (!given.every((role) => nodeRoles.includes(role)))
    throw new InvalidArgumentError(`The roles are ${nodeRoles.join(', ')}.`);
  return nodeRoles.filter((role) => given.includes(role) || earlier.includes(role));
}

function clusterOf({ role, node, partitions }: UpOptions, command: Command): ClusterSettings | undefined {
  const store = sharedStoreFrom(process.env);
  const roles = role ?? nodeRoles;
  if (!store && (role || node || partitions))
    command.error('error: --role, --node and --partitions are for nodes that share a store; set HEADROOM_STORE');
  if (store && !process.env.TEMPORAL_ADDRESS && roles.some((one) => one !== 'api'))
    command.error('error: nodes that share a store must share Temporal too; set TEMPORAL_ADDRESS');
  return store && { store, roles, name: node, partitions };
}

function settingsOf(site: string, options: UpOptions, command: Command): UpSettings {
  const { tlsCert: cert, tlsKey: key, oidcIssuer: issuer, oidcClientId: clientId, oidcRole } = options;
  if (!cert !== !key) command.error('error: --tls-cert and --tls-key go together');
  if ((issuer || clientId || oidcRole) && !(issuer && clientId && oidcRole)) {
    command.error('error: --oidc-issuer, --oidc-client-id and at least one --oidc-role go together');
  }
  const clientSecret = process.env.HEADROOM_OIDC_CLIENT_SECRET;
  return {
    ...options,
    site,
    cluster: clusterOf(options, command),
    tls: cert && key ? { cert, key } : undefined,
    oidc:
      issuer && clientId && oidcRole
        ? { issuer, clientId, clientSecret, scope: options.oidcScope, claim: options.oidcClaim, roles: oidcRole }
        : undefined,
    adminToken: process.env.HEADROOM_ADMIN_TOKEN?.trim() || undefined,
  };
}

export function register(program: Command): void {
  program
    .command('up')
    .description('run the loop, the API and the console')
    .argument('<site>', "the site's folder")
    .addOption(dataOption())
    .option('--port <port>', 'the port to listen on', portArgument, DEFAULT_PORT)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--public-url <url>', 'where people reach the console, for links and sign-in', urlArgument)
    .option('--tls-cert <file>', 'serve HTTPS with this PEM certificate; SIGHUP reads it again')
    .option('--tls-key <file>', "the certificate's key")
    .option('--oidc-issuer <url>', 'sign people in through this OpenID Connect provider', urlArgument)
    .option('--oidc-client-id <id>', 'the client; HEADROOM_OIDC_CLIENT_SECRET holds its secret')
    .option('--oidc-role <group=role>', "a group's role; repeat for each", groupRole)
    .option('--oidc-claim <name>', "the claim that lists a person's groups", 'groups')
    .option('--oidc-scope <scopes>', 'the scopes to ask for', 'openid email profile')
    .option('--role <role>', 'in a cluster, be only an api, analyzer or worker node; repeat for several', rolesArgument)
    .addOption(
      new Option('--node <name>', "this node's name in a cluster; by default its host's name and port").env(
        'HEADROOM_NODE',
      ),
    )
    .addOption(partitionsOption())
    .addOption(new Option('--log-level <level>', 'what to log').choices(['info', 'warn', 'error']).default('info'))
    .addHelpText(
      'after',
      `\nHEADROOM_ADMIN_TOKEN sets the token named admin. TEMPORAL_ADDRESS names a Temporal cluster.\n${storeHelp}\n${examples(
        'headroom up ./site',
        'headroom up ./site --data /var/lib/headroom --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem',
        'headroom up ./site --role analyzer',
      )}`,
    )
    .action(async (site: string, options: UpOptions, command: Command) => {
      const settings = settingsOf(site, options, command);
      const { up } = await import('../cli/up.js');
      await up(settings, options.logLevel);
    });
}
