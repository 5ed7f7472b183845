import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createDrivers } from '../../execute/create-drivers.js';
import { freePort } from '../../execute/free-port.js';
import { signalGroup, spawnTied } from '../../execute/lifeline.js';
import { builtFile } from '../../knowledge/model/built-file.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { newSecret, saveToken } from '../../knowledge/store/tokens.js';
import { Director, type Scene } from '../../scenarios/demo/director.js';
import { CORES_A_SERVER, FIRST_SERVERS, SERVERS } from '../../scenarios/demo/figures.js';
import { demoSite, type DemoPorts } from '../../scenarios/demo/site.js';
import { loadSite } from '../../workflows/loop/site.js';
import { startHeadroom } from '../up/start.js';
import { withTeardown } from '../up/teardown.js';
import { demoRoutes } from './routes.js';

const START_MS = 60_000;

async function freePorts(): Promise<DemoPorts> {
  const ports = new Set<number>();
  while (ports.size < SERVERS.length + 2) ports.add(await freePort());
  const [shop, control, ...rest] = ports;
  return {
    shop: shop!,
    control: control!,
    servers: Object.fromEntries(SERVERS.map((name, index) => [name, rest[index]!])),
  };
}

async function answering(what: string, url: string): Promise<void> {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(100)) {
    if (
      await fetch(url).then(
        ({ ok }) => ok,
        () => false,
      )
    )
      return;
  }
  throw new UserError(`The demo's ${what} did not start at ${url}; run the demo again.`, 'unavailable');
}

const runNode = (entry: string, args: string[], env: NodeJS.ProcessEnv = {}): ChildProcess =>
  spawnTied(process.execPath, [builtFile(entry), ...args], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'ignore'],
  });

async function end(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && signalGroup(child.pid!, 'SIGKILL'))
    await once(child, 'exit');
}

const pidFileOf = (site: string, server: string): string => path.join(site, '.headroom/processes', `${server}.pid`);

function agentArguments(url: string, site: string, server: string, ports: DemoPorts): string[] {
  const options = {
    url,
    server,
    interval: '1s',
    'pid-file': pidFileOf(site, server),
    cores: String(CORES_A_SERVER),
    metrics: `http://127.0.0.1:${ports.servers[server]}/metrics`,
    transactions: 'http_requests_total',
    buffer: path.join(site, '.headroom/agents', server),
  };
  return ['agent', ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, value])];
}

export interface DemoOptions {
  readonly port: number;
  readonly logger: Logger;
  announce(scene: Scene): void;
}

/** Starts the shop, its traffic, Headroom and an agent for each server, in a folder that is removed at the end. */
export function startDemo({
  port,
  logger,
  announce,
}: DemoOptions): Promise<{ signInLink: string; stop(): Promise<void> }> {
  return withTeardown(async (teardown) => {
    const folder = mkdtempSync(path.join(tmpdir(), 'headroom-demo-'));
    teardown.add(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
    const site = path.join(folder, 'site');
    const ports = await freePorts();
    mkdirSync(site);
    for (const [name, text] of Object.entries(demoSite(ports))) writeFileSync(path.join(site, name), text);

    const drivers = createDrivers(loadSite(site), { logger });
    const switchAll = (names: string[], action: 'turnOn' | 'turnOff'): Promise<unknown> =>
      Promise.all(names.map((name) => drivers[action]({ name, service: 'shop' }, AbortSignal.timeout(START_MS))));
    teardown.add(() => switchAll(SERVERS, 'turnOff'));
    await switchAll(FIRST_SERVERS, 'turnOn');
    const traffic = runNode('scenarios/demo/traffic.js', [JSON.stringify(ports)]);
    teardown.add(() => end(traffic));
    await answering('balancer', `http://127.0.0.1:${ports.control}/traffic`);
    for (const name of FIRST_SERVERS) await answering(name, `http://127.0.0.1:${ports.servers[name]}/ready`);

    const director = new Director(ports, announce);
    await director.warmUp();
    const adminToken = process.env.HEADROOM_ADMIN_TOKEN || newSecret();
    const settings = { site, data: path.join(folder, 'data'), host: '127.0.0.1', port, adminToken };
    const headroom = await startHeadroom(settings, logger, demoRoutes(director));
    teardown.add(() => headroom.stop());

    const { db, access, publicUrl } = headroom.context;
    const agentToken = newSecret();
    await saveToken(db, { name: 'demo-agents', roles: ['ingest'] }, agentToken);
    access.tokensChanged();
    for (const server of SERVERS) {
      const agent = runNode('app/main.js', agentArguments(publicUrl, site, server, ports), {
        HEADROOM_TOKEN: agentToken,
      });
      teardown.add(() => end(agent));
    }
    director.start();
    teardown.add(() => director.stop());
    return { signInLink: `${publicUrl}/sign-in#token=${adminToken}` };
  });
}
