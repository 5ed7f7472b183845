import { UserError } from '../../knowledge/model/user-error.js';
import { BUSY_LOAD, FIRST_SERVERS, QUIET_LOAD } from './figures.js';
import type { DemoPorts } from './site.js';
import type { TrafficReport } from './traffic.js';

export const scenes = [
  {
    name: 'rise',
    title: 'Load rises',
    expect: 'Demand eats into the reserve, and a plan to add a server waits for approval.',
  },
  {
    name: 'leak',
    title: 'A server leaks',
    expect: 'One process keeps memory from every request. The remedy is a restart, not more servers.',
  },
  {
    name: 'fall',
    title: 'Load falls',
    expect: 'A server is surplus, and a plan to drain and stop it waits for approval.',
  },
] as const;

export type Scene = (typeof scenes)[number];

export interface DemoView extends TrafficReport {
  readonly scenes: readonly Scene[];
  readonly current: Scene['name'] | null;
}

/** Seconds of calm before the next scene. */
const PAUSE_SECONDS = 12;

/** Plays the scenes in turn, each once the last has been remedied, until a person chooses one. */
export class Director {
  private current: Scene['name'] | null = null;
  private leaker: string | undefined;
  private calmSeconds = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly ports: DemoPorts,
    private readonly announce: (scene: Scene) => void,
  ) {}

  async warmUp(): Promise<void> {
    await this.traffic(QUIET_LOAD);
  }

  start(): void {
    // A server that is restarting does not answer, which only delays the next scene.
    this.timer = setInterval(() => void this.cue().catch(() => (this.calmSeconds = 0)), 1000);
  }

  stop(): void {
    clearInterval(this.timer);
  }

  async view(): Promise<DemoView> {
    return { scenes, current: this.current, ...(await this.traffic()) };
  }

  async choose(name: string): Promise<void> {
    const scene = scenes.find((scene) => scene.name === name);
    if (!scene) throw new UserError(`There is no scene "${name}"; the scenes are rise, leak and fall.`, 'missing');
    this.stop();
    await this.play(scene);
  }

  private async cue(): Promise<void> {
    this.calmSeconds = (await this.isRemedied()) ? this.calmSeconds + 1 : 0;
    if (this.calmSeconds !== PAUSE_SECONDS) return;
    const next = scenes[scenes.findIndex(({ name }) => name === this.current) + 1];
    if (next) await this.play(next);
    else this.stop();
  }

  private async isRemedied(): Promise<boolean> {
    if (this.current === null) return true;
    const joined = await this.joined();
    if (this.current === 'rise') return joined.length > FIRST_SERVERS.length;
    if (this.current === 'fall') return joined.length <= FIRST_SERVERS.length;
    return joined.includes(this.leaker!) && (await this.leak('GET')) === 'false';
  }

  private async play(scene: Scene): Promise<void> {
    if (scene.name === 'leak') {
      // The first joined server is the one that has run longest, so Headroom knows best how it looks when healthy.
      [this.leaker] = await this.joined();
      if (!this.leaker) throw new UserError('No server is taking traffic, so none can leak.', 'conflict');
      await this.leak('POST');
    } else await this.traffic(scene.name === 'rise' ? BUSY_LOAD : QUIET_LOAD);
    this.current = scene.name;
    this.calmSeconds = 0;
    this.announce(scene);
  }

  private async joined(): Promise<string[]> {
    return (await this.traffic()).servers.filter(({ state }) => state === 'joined').map(({ name }) => name);
  }

  private async leak(method: 'GET' | 'POST'): Promise<string> {
    return (await fetch(`http://127.0.0.1:${this.ports.servers[this.leaker!]}/leak`, { method })).text();
  }

  private async traffic(requestsPerSecond?: number): Promise<TrafficReport> {
    const change = requestsPerSecond
      ? { method: 'PUT', body: JSON.stringify({ requests_per_second: requestsPerSecond }) }
      : {};
    return (await fetch(`http://127.0.0.1:${this.ports.control}/traffic`, change)).json() as Promise<TrafficReport>;
  }
}
