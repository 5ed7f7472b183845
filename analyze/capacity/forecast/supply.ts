/** A service's servers as the policy sees them. Each number is one server's size, where a standard server is 1. */
export interface Supply {
  /** In the order in which they would be stopped. */
  readonly serving: readonly number[];
  /** Powered and on their way to serving. */
  readonly starting: readonly number[];
  /** In the order in which they would be started. */
  readonly spare: readonly number[];
  /** From the decision to start a server until it serves. */
  readonly bootMs: number;
  /** How long a server must stay off to save the energy that starting it again costs. */
  readonly breakEvenMs: number;
  /** The standard servers to keep so that `needed` remain once the reserve is lost. */
  withReserve(needed: number): number;
}

export const totalSize = (sizes: readonly number[]): number => sizes.reduce((sum, size) => sum + size, 0);
