import type { ServerState } from '../knowledge/model/server-state.js';
import type { Task } from '../knowledge/site/task.js';

/** A listed server or a pool's member. Any `ServerState` is one. */
export type Target = Pick<ServerState, 'name' | 'service' | 'member'>;

export type PowerState = Exclude<ServerState['power'], 'unknown'>;
export type Change = 'changed' | 'unchanged';
export type Hook = 'restart' | 'before_off' | 'after_on';

export interface Readiness {
  readonly ready: boolean;
  /** Why not. */
  readonly reason?: string;
}

export interface Traffic {
  /** `joined` or `drained` only when every balancer says so. */
  readonly state: ServerState['traffic'];
  /** Requests or connections in progress. */
  readonly active: number;
  /** A person took the server out at a balancer. Headroom never joins it. */
  readonly maintenance: boolean;
}

export interface PoolMember extends NonNullable<ServerState['member']> {
  readonly name: string;
  /** Only a `ready` member is capacity. */
  readonly phase: 'pending' | 'ready' | 'leaving';
}

export interface PoolView {
  readonly desired: number;
  /** The bounds that the provider, or its own autoscaler, keeps. */
  readonly floor?: number;
  readonly ceiling?: number;
  /** Another autoscaler that sets the size, such as `the HPA "api"`. */
  readonly scaledBy?: string;
  readonly members: readonly PoolMember[];
}

/** `cores`, `memory` in bytes, and whatever else the driver knows. */
export type Settings = Readonly<Record<string, string | number>>;

/** What `reconfigure` changes: one listed server, or a service's pool. */
export interface Subject {
  readonly service: string;
  readonly server?: Target;
}

export interface TaskRun {
  readonly server?: Target;
  /** Reaches the task as `HEADROOM_KEY` or `Idempotency-Key`, and as `{key}`. */
  readonly key: string;
  /** Further placeholders, such as `finding.source`. Their values stay data: none is filled in again. */
  readonly values?: Readonly<Record<string, string>>;
}

export interface TaskResult {
  /** The last few kilobytes of what it printed. */
  readonly output: string;
}

export interface Notice {
  /** The same for every delivery of this notice. */
  readonly key: string;
  /** What it is about, such as a finding's id. A `resolved` notice closes the incident with the same topic. */
  readonly topic?: string;
  readonly severity: 'info' | 'warning' | 'critical' | 'resolved';
  readonly title: string;
  readonly text?: string;
  readonly link?: string;
}

export interface ProbeResult {
  readonly subject: string;
  readonly driver: string;
  /** `untested` where nothing can be tried without an effect. */
  readonly result: 'ok' | 'failed' | 'untested';
  readonly detail: string;
}

/**
 * Every effect on the world. A changing call observes first and changes only the difference, so it may be repeated;
 * only `run` and `hook` do their work each time. It returns once the change is accepted: the caller polls to confirm.
 * Each call has a time limit and throws `DriverError`.
 */
export interface Drivers {
  /** Undefined for a server with no power driver. */
  powerState(server: Target, signal: AbortSignal): Promise<PowerState | undefined>;
  turnOn(server: Target, signal: AbortSignal): Promise<Change>;
  /** Repeats `turnOn` where its request may be lost unseen, as a Wake-on-LAN packet may. Elsewhere it does nothing. */
  wakeAgain(server: Target, signal: AbortSignal): Promise<void>;
  /** Asks for an orderly shutdown. Power is never cut. */
  turnOff(server: Target, signal: AbortSignal): Promise<Change>;
  /** Undefined where the device has no meter. */
  watts(server: Target, signal: AbortSignal): Promise<number | undefined>;
  /** One try of the service's `ready` probe; ready if it has none. A failed probe is an answer, not an error. */
  readiness(server: Target, signal: AbortSignal): Promise<Readiness>;

  /** For servers of one service, by name, in one reading of each balancer. Undefined if it has no balancer. */
  traffic(servers: readonly Target[], signal: AbortSignal): Promise<Map<string, Traffic> | undefined>;
  /**
   * Throws `held` for a server in maintenance. It joins the balancers that answer before it throws for one that does
   * not. With no balancer it answers `joined`.
   */
  join(server: Target, signal: AbortSignal): Promise<Traffic>;
  /**
   * Call it until it answers `drained`: each call applies the drain again where a reload has undone it. It changes
   * nothing unless every balancer answers. With no balancer it answers `drained`.
   */
  drain(server: Target, signal: AbortSignal): Promise<Traffic>;

  pool(service: string, signal: AbortSignal): Promise<PoolView>;
  /** Adds members, once for each key. */
  provision(service: string, count: number, key: string, signal: AbortSignal): Promise<Change>;

  deprovision(service: string, members: readonly Target[], key: string, signal: AbortSignal): Promise<Change>;
  /** Only with `manage: floor`. */
  setFloor(service: string, floor: number, signal: AbortSignal): Promise<Change>;

  /** The present values of the named settings. */
  settings(subject: Subject, names: readonly string[], signal: AbortSignal): Promise<Settings>;
  reconfigure(subject: Subject, settings: Settings, signal: AbortSignal): Promise<Change>;

  /** Throws `failed` for a bad exit code or status, and `timeout` where the outcome is unknown. */
  run(task: Task, run: TaskRun, signal: AbortSignal): Promise<TaskResult>;
  /** Runs the service's task of that name; undefined if it has none. */
  hook(name: Hook, server: Target, key: string, signal: AbortSignal): Promise<TaskResult | undefined>;

  /** `operators`, unless the site defines it, is the log. */
  notify(notifier: string, notice: Notice, signal: AbortSignal): Promise<void>;
  /** Pings the site's heartbeat URL, if it has one. */
  heartbeat(signal: AbortSignal): Promise<void>;
}
