import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';

const PAUSE_AFTER_FAULT_MS = 1000;

/** Work that is done again and again, one run at a time. A fault is logged once, however long it lasts. */
export class Chore {
  /** Resolves once the signal has aborted and the last run has ended. */
  readonly ended: Promise<void>;
  fault: string | undefined;
  #isHurried = false;
  #endPause = (): void => {};

  /** `work` answers true to be run again at once. */
  constructor(
    private readonly what: string,
    private readonly periodMs: () => number,
    private readonly work: () => Promise<boolean | void>,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.hurry(), { once: true });
    this.ended = this.#repeat();
  }

  hurry(): void {
    this.#isHurried = true;
    this.#endPause();
  }

  async #repeat(): Promise<void> {
    while (!this.signal.aborted) {
      this.#isHurried = false;
      const hasMore = await this.#runOnce();
      if (this.signal.aborted || (this.fault === undefined && (hasMore || this.#isHurried))) continue;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, this.fault === undefined ? this.periodMs() : PAUSE_AFTER_FAULT_MS);
        this.#endPause = () => (clearTimeout(timer), resolve());
      });
    }
  }

  async #runOnce(): Promise<boolean | void> {
    try {
      const hasMore = await this.work();
      if (this.fault !== undefined) this.logger.info({}, `Headroom can ${this.what} again.`);
      this.fault = undefined;
      return hasMore;
    } catch (error) {
      const fault = messageOf(error);
      if (fault !== this.fault && !this.signal.aborted)
        this.logger.error({ err: error }, `Headroom cannot ${this.what}, and keeps trying: ${fault}`);
      this.fault = fault;
    }
  }
}
