import type { Service } from '../../knowledge/site/schema.js';
import type { Change, PoolView, Target } from '../drivers.js';
import { grownSize, requireSoleScaler, withinCeiling } from '../pool-sizes.js';
import type { Pool, PoolSizes } from '../ports.js';
import type { executePart } from '../site.js';
import { settingsOf, SimulatedServer } from './server.js';
import type { World } from './world.js';

export class SimulatedPool implements Pool {
  readonly members = new Map<string, SimulatedServer>();
  readonly settings: Record<string, string | number>;
  floor: number | undefined;
  ceiling: number | undefined;
  /** Set it to play an autoscaler that owns the pool. */
  scaledBy: string | undefined;
  private readonly keys = new Set<string>();
  private made = 0;

  constructor(
    private readonly service: Service<typeof executePart>,
    private readonly world: World,
  ) {
    const size = world.options.poolSize?.(service.name) ?? service.min_servers;
    this.settings = settingsOf(service.pool!.server);
    if (service.pool!.manage === 'floor') this.floor = size;
    this.scaleTo(size);
    for (const member of this.members.values()) member.place('on');
  }

  /** Changes the size behind Headroom's back. The newest members go first. */
  scaleTo(size: number): void {
    for (const name of [...this.members.keys()].slice(size)) this.lose(name);
    while (this.members.size < size) {
      const name = `${this.service.name}-${++this.made}`;
      const member = new SimulatedServer(this.service.pool!.server, this.service.balancers.length, this.world.options);
      member.turnOn();
      this.members.set(name, member);
      this.world.servers.set(name, member);
    }
  }

  /** The member vanishes, as a spot instance does. */
  lose(name: string): void {
    this.members.delete(name);
    this.world.servers.delete(name);
  }

  private get sizes(): PoolSizes {
    return { desired: this.members.size, floor: this.floor, ceiling: this.ceiling, scaledBy: this.scaledBy };
  }

  async observe(): Promise<PoolView> {
    this.world.read({ action: 'read-pool', subject: this.service.name });
    const members = [...this.members].map(([name, { power }]) => ({
      name,
      id: name,
      phase: power === 'on' ? ('ready' as const) : ('pending' as const),
    }));
    return { ...this.sizes, members };
  }

  async add(count: number, key: string): Promise<Change> {
    if (this.keys.has(key)) return 'unchanged';
    const size = grownSize(this.sizes, count);
    this.world.change({ action: 'provision', subject: this.service.name, key }, () => {
      this.keys.add(key);
      this.scaleTo(size);
    });
    return 'changed';
  }

  async remove(members: readonly Target[], key: string): Promise<Change> {
    const present = members.filter(({ name }) => this.members.has(name));
    if (present.length === 0) return 'unchanged';
    requireSoleScaler(this.sizes);
    for (const { name } of present)
      this.world.change({ action: 'deprovision', subject: name, key }, () => this.lose(name));
    return 'changed';
  }

  /** The pool's own autoscaler is taken to want no more than the floor. */
  async setFloor(floor: number): Promise<Change> {
    if (withinCeiling(floor, this.sizes) === this.floor) return 'unchanged';
    this.world.change({ action: 'set-floor', subject: this.service.name }, () => {
      this.floor = floor;
      this.scaleTo(floor);
    });
    return 'changed';
  }
}
