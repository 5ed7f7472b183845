import type { Task } from '../knowledge/site/task.js';
import type {
  Change,
  Notice,
  PoolView,
  PowerState,
  Settings,
  Subject,
  Target,
  TaskResult,
  TaskRun,
} from './drivers.js';

// What a driver implements. `SiteDrivers` observes before it changes, so a driver only has to speak its protocol.

export interface Power {
  state(): Promise<PowerState>;
  turnOn(): Promise<void>;
  /** For a device that does not acknowledge `turnOn`, and that takes no harm from a repeat. */
  wakeAgain?(): Promise<void>;
  turnOff(): Promise<void>;
  watts?(): Promise<number | undefined>;
  /** Throws if something that `state` does not use would stop a change. */
  probe?(): Promise<void>;
}

/** One server at one balancer. */
export interface Seat {
  /** It is meant to get new requests. */
  readonly admitted: boolean;
  /** The balancer's own check fails it. */
  readonly down?: boolean;
  readonly active: number;
  readonly maintenance?: boolean;
}

export interface Balancer {
  seats(servers: readonly Target[]): Promise<Seat[]>;
  join(server: Target): Promise<void>;
  /** Called again for as long as the seat is admitted or active. */
  drain(server: Target): Promise<void>;
  /** Drops a pool's member that no longer exists. */
  forget?(server: Target): Promise<void>;
  probe?(): Promise<void>;
}

export type PoolSizes = Omit<PoolView, 'members'>;

export interface Pool {
  observe(): Promise<PoolView>;
  add(count: number, key: string): Promise<Change>;
  remove(members: readonly Target[], key: string): Promise<Change>;
  setFloor?(floor: number): Promise<Change>;
  probe?(): Promise<void>;
}

export interface Resizer {
  read(names: readonly string[]): Promise<Settings>;
  apply(settings: Settings): Promise<void>;
}

export interface Runner {
  run(): Promise<TaskResult>;
}

export interface Notifier {
  send(notice: Notice): Promise<void>;
  /** Says what it could try without sending anything. */
  probe?(): Promise<string>;
}

/** Lends a driver for one piece of work, under that driver's time limit. */
export type Use<Driver> = <T>(signal: AbortSignal, work: (driver: Driver) => Promise<T>) => Promise<T>;

/** Where a site's drivers come from: the real world, or a simulated one. */
export interface Backend {
  power(server: Target): Use<Power> | undefined;
  balancers(service: string): readonly Use<Balancer>[];
  pool(service: string): Use<Pool> | undefined;
  resizer(subject: Subject): Use<Resizer> | undefined;
  /** `purpose` is `run`, or the name of a hook. */
  runner(task: Task, run: TaskRun, purpose: string): Use<Runner>;
  readyProbe(server: Target): Use<Runner> | undefined;
  notifier(name: string): Use<Notifier> | undefined;
  heartbeat(): Use<Runner> | undefined;
}
