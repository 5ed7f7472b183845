/** What a service needs now and over its boot time, with the reasons. Loads are in the service's transactions. */
export interface Need {
  readonly service: string;
  readonly time: number;
  /** False while data are missing or stale: nothing may then shrink. */
  readonly fresh: boolean;
  readonly load: number | null;
  /** The load to be ready for: the expected peak over the boot time, plus the margin. */
  readonly peak: number | null;
  /** What one standard server can carry, at the measured cost per transaction. */
  readonly capacityPerServer: number | null;
  /** Standard servers that `peak` takes, before the reserve and the minimum. */
  readonly needed: number | null;
  /** Servers that should be serving, reserve and limits included. */
  readonly wanted: number | null;
  readonly reasons: readonly string[];
}
