import { UserError } from '../knowledge/model/user-error.js';

/**
 * - `unavailable`: the other side could not be reached, or is busy. Nothing is known to be wrong; try again.
 * - `timeout`: the call was cut short, and may or may not have taken effect.
 * - `refused`: the other side, or the settings, said no. Trying again will not help.
 * - `failed`: a task ran, and ended badly. From `before_off`, this is the veto.
 * - `held`: a person has put the server in maintenance at a balancer, or protected it from removal at its provider.
 * - `contested`: something else, such as an HPA, controls what was to be changed.
 */
export type Failure = 'unavailable' | 'timeout' | 'refused' | 'failed' | 'held' | 'contested';

/** The only error that `Drivers` throws, but for the reason of an aborted signal. Its message holds no secret. */
export class DriverError extends UserError {
  constructor(
    readonly failure: Failure,
    message: string,
  ) {
    super(message, 'unavailable');
  }

  /** Whether a call that may be repeated is worth repeating. */
  get retryable(): boolean {
    return this.failure === 'unavailable' || this.failure === 'timeout';
  }
}

export function requireKnownSettings(names: readonly string[], known: readonly string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new DriverError('refused', `there is no setting "${unknown}" here; there is ${known.join(', ')}`);
}
