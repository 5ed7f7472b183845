import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../execute/free-port.js';
import { exchange } from '../../monitor/http.js';
import { HeadroomProcess, scratchFolder, usageOf } from '../headroom-process.js';
import { serverName } from '../healthy-fleet.js';
import { mappedSite, options, ROUND_MS, SAMPLES_A_REQUEST, SERIES, Shard, SLACK_MS } from './workload.js';

const IN_FLIGHT = 4;
/** Series are created and code is compiled before the measuring begins. */
const WARM_ROUNDS = Math.ceil((3 * SLACK_MS) / ROUND_MS);
const ROUNDS = WARM_ROUNDS + (Number(options.seconds) * 1000) / ROUND_MS;

interface Receiver {
  readonly pid: number;
  readonly port: number;
  readonly token?: string;
  /** What it made of the samples. */
  check?(): Promise<string>;
  stop(): Promise<unknown>;
}

async function startPeer(
  program: string,
  argsFor: (address: string) => string[],
  readyPath: string,
): Promise<Receiver> {
  const port = await freePort();
  const child = spawn(program, argsFor(`127.0.0.1:${port}`), {
    cwd: scratchFolder({ 'empty.yml': '{}' }),
    stdio: 'ignore',
  });
  await once(child, 'spawn');
  process.once('exit', () => child.kill('SIGKILL'));
  const probe = (): Promise<{ status: number }> =>
    exchange(new URL(`http://127.0.0.1:${port}${readyPath}`), { timeoutMs: 1000, maxBytes: 1e4 }).catch(() => ({
      status: 0,
    }));
  for (let tries = 0; (await probe()).status !== 200; tries++) {
    if (tries > 300) throw new Error(`${program} did not start.`);
    await sleep(100);
  }
  return { pid: child.pid!, port, stop: () => (child.kill('SIGKILL'), once(child, 'exit')) };
}

const receivers: Record<string, () => Promise<Receiver>> = {
  async headroom() {
    const headroom = await HeadroomProcess.start(mappedSite());
    const check = async (): Promise<string> => {
      const readHealth = async (): Promise<{ analysed_through: string; late_rows: number }> =>
        JSON.parse((await headroom.call('GET', '/api/v1/health')).text);
      const ended = Date.now();
      const analysedThrough = async (): Promise<number> => Date.parse((await readHealth()).analysed_through);
      const behindMs = ended - (await analysedThrough());
      while ((await analysedThrough()) < ended + SLACK_MS + 3000 && Date.now() < ended + 120_000) await sleep(500);
      const { text } = await headroom.call('GET', `/api/v1/streams/samples?from=now-1h&to=now&key=${serverName(0)}`);
      const rows = text.split('\n').filter((line) => line.includes(`"${serverName(0)}"`)).length;

      return `${rows} rows of one server stored in ${ROUNDS} rounds; ${(await readHealth()).late_rows} late; analysis last reported ${behindMs} ms behind`;
    };
    return { pid: headroom.pid, port: headroom.port, token: headroom.token, check, stop: () => headroom.stop() };
  },
  victoria: () =>
    startPeer('victoria-metrics', (address) => [`-httpListenAddr=${address}`, '-storageDataPath=data'], '/health'),
  prometheus: () =>
    startPeer(
      'prometheus',
      (address) => [
        `--web.listen-address=${address}`,
        '--config.file=empty.yml',
        '--storage.tsdb.path=data',
        '--web.enable-remote-write-receiver',
      ],
      '/-/ready',
    ),
};

function post({ port, token }: Receiver, body: Buffer): Promise<number> {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/x-protobuf',
    'content-encoding': 'snappy',
  };
  return new Promise((resolve, reject) => {
    request({ host: '127.0.0.1', port, method: 'POST', path: '/api/v1/write', headers }, (answer) =>
      resolve(answer.resume().statusCode!),
    )
      .on('error', reject)
      .end(body);
  });
}

/** Sends at a steady rate, and measures the receiver's CPU once its whole pipeline is at work. */
async function measure(receiver: Receiver): Promise<{ rate: number; residentBytes: number; lagMs: number }> {
  const shards = Array.from({ length: SERIES / SAMPLES_A_REQUEST }, (_, index) => new Shard(index * SAMPLES_A_REQUEST));
  const began = Math.ceil(Date.now() / 1000) * 1000;
  let sent = 0;
  let lagMs = 0;
  let warm: { sent: number; cpuSeconds: number } | undefined;
  const send = async (own: readonly Shard[]): Promise<void> => {
    for (let round = 0; round < ROUNDS; round++) {
      const time = began + round * ROUND_MS;
      if (time > Date.now()) await sleep(time - Date.now());
      if (round === WARM_ROUNDS) warm ??= { sent, ...usageOf(receiver.pid) };
      for (const shard of own) {
        const body = shard.body(time);
        let status;
        for (let tries = 0; (status = await post(receiver, body)) === 503 && tries < 100; tries++) await sleep(200);
        if (status >= 300) throw new Error(`The receiver answered ${status}.`);
        sent += SAMPLES_A_REQUEST;
      }
      lagMs = Math.max(lagMs, Date.now() - time);
    }
  };
  await Promise.all(
    Array.from({ length: IN_FLIGHT }, (_, sender) => send(shards.filter((_, index) => index % IN_FLIGHT === sender))),
  );
  const { cpuSeconds, residentBytes } = usageOf(receiver.pid);
  return { rate: (sent - warm!.sent) / (cpuSeconds - warm!.cpuSeconds), residentBytes, lagMs };
}

const rates = new Map<string, number>();
for (const name of options.only?.split(',') ?? Object.keys(receivers)) {
  const receiver = await receivers[name]!();
  const { rate, residentBytes, lagMs } = await measure(receiver);
  rates.set(name, rate);
  const figures = [
    `${(rate / 1e6).toFixed(2)} M samples per CPU-second`,
    `${Math.round(residentBytes / 1e6)} MB`,
    `sender at most ${lagMs} ms behind`,
  ];
  console.log(`${name}: ${[...figures, await receiver.check?.()].filter(Boolean).join('; ')}`);
  if (lagMs > SLACK_MS)
    console.log('  The machine could not keep up, so this figure does not count; give a longer --interval.');
  await receiver.stop();
}
for (const [name, rate] of rates) {
  if (name !== 'headroom' && rates.has('headroom'))
    console.log(`headroom / ${name}: ${(rates.get('headroom')! / rate).toFixed(2)}`);
}
