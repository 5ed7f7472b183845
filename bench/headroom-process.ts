import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../execute/free-port.js';
import { builtFile } from '../knowledge/model/built-file.js';

// Each folder and each process is cleared up by a listener of its own.
process.setMaxListeners(0);

/** A folder that is removed when the benchmark ends. */
export function scratchFolder(files: Readonly<Record<string, string>> = {}): string {
  const folder = mkdtempSync(path.join(tmpdir(), 'headroom-bench-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) writeFileSync(path.join(folder, name), content, { mode: 0o755 });
  return folder;
}

/** CPU seconds so far and resident bytes, of all of a process's threads. Linux only. */
export function usageOf(pid: number): { cpuSeconds: number; residentBytes: number } {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  const [, residentKiB] = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))!;
  return { cpuSeconds: (Number(fields[11]) + Number(fields[12])) / 100, residentBytes: Number(residentKiB) * 1024 };
}

/** The same for every process, since nodes of a cluster share it. */
const token = randomBytes(24).toString('hex');

interface Launch {
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

/** A real `headroom up` on loopback. */
export class HeadroomProcess {
  readonly token = token;
  private child!: ChildProcess;
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 500, timeout: 30_000 });

  private constructor(
    readonly site: string,
    readonly data: string,
    readonly port: number,
    private readonly launch: Launch,
  ) {
    process.once('exit', () => this.child.kill('SIGKILL'));
  }

  static async start(
    files: Readonly<Record<string, string>>,
    data = scratchFolder(),
    launch: Launch = {},
  ): Promise<HeadroomProcess> {
    const headroom = new HeadroomProcess(scratchFolder(files), data, await freePort(), launch);
    await headroom.start();
    return headroom;
  }

  get pid(): number {
    return this.child.pid!;
  }

  /** Returns the seconds until it was ready. */
  async start(): Promise<number> {
    const began = performance.now();
    const args = [
      builtFile('app/main.js'),
      'up',
      this.site,
      '--data',
      this.data,
      '--port',
      String(this.port),
      '--log-level',
      'error',
      ...(this.launch.args ?? []),
    ];
    this.child = spawn(process.execPath, args, {
      env: { ...process.env, ...this.launch.env, HEADROOM_ADMIN_TOKEN: this.token },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    while ((await this.call('GET', '/readyz')).status !== 200) {
      if (this.child.exitCode !== null || performance.now() - began > 120_000)
        throw new Error('Headroom did not start.');
      await sleep(50);
    }
    return (performance.now() - began) / 1000;
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    if (this.child.kill(signal)) await once(this.child, 'exit');
    this.agent.destroy();
  }

  /** The status is 0 when nothing answers. */
  call(
    method: string,
    path: string,
    body?: string | Uint8Array,
    headers: Record<string, string> = {},
  ): Promise<{ status: number; text: string }> {
    const options = {
      host: '127.0.0.1',
      port: this.port,
      method,
      path,
      agent: this.agent,
      headers: { authorization: `Bearer ${this.token}`, ...headers },
    };
    return new Promise((resolve) => {
      const unanswered = (): void => resolve({ status: 0, text: '' });
      request(options, (answer) =>
        text(answer).then((text) => resolve({ status: answer.statusCode!, text }), unanswered),
      )
        .on('error', unanswered)
        .end(body);
    });
  }

  /** Posts rows until they are acknowledged, as a sender that retries would. */
  async deliver(stream: string, body: string, key: string, settled?: string): Promise<void> {
    for (let attempt = 0; attempt < 1200; attempt++) {
      const { status, text } = await this.call('POST', `/api/v1/streams/${stream}`, body, {
        'content-type': 'application/x-ndjson',
        'idempotency-key': key,
        ...(settled && { 'idempotency-settled': settled }),
      });
      if (status >= 200 && status < 300) return;
      if (status >= 400 && status < 500) throw new Error(`The rows were refused: ${text}`);
      await sleep(100);
    }
    throw new Error('The rows were never acknowledged.');
  }
}
