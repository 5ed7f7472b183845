/** What has been observed of one server, or done to it. The site holds the intent. */
export interface ServerState {
  readonly name: string;
  readonly service: string;
  /** `unknown` without a driver, or while the driver does not answer. */
  readonly power: 'on' | 'off' | 'starting' | 'stopping' | 'unknown';
  readonly traffic: 'joined' | 'draining' | 'drained';
  readonly ready: boolean;
  readonly maintenance: boolean;
  /** When `power` last changed, or the server was last restarted. */
  readonly since: number;
  /** From the last power-on to ready. */
  readonly measuredBootMs?: number;
  /** Sizes and settings as last read from its driver. */
  readonly settings?: Readonly<Record<string, string | number>>;
  /** Set for a member of a pool, which the site does not list. */
  readonly member?: {
    readonly id: string;
    readonly address?: string;
    readonly labels?: Readonly<Record<string, string>>;
  };
}

/** What has been observed of a pool as a whole. */
export interface PoolState {
  readonly desired: number;
  readonly floor?: number;
  readonly ceiling?: number;
  /** Another autoscaler that sets the size, such as `the HPA "api"`. */
  readonly scaledBy?: string;
  readonly settings?: Readonly<Record<string, string | number>>;
}
