import { LONGEST_BURST_MS } from './burst.js';
import { record } from './record.js';
import type { Tails } from './tails.js';

/** The log of the likelihood ratio that confirms a step, over noise and over a burst that has ended. */
const OVER_NOISE = 19;
const OVER_BURST = 7;
const FEWEST_SAMPLES = 7;
/** What each sample of a run gives up, since errors in the model of the noise add up over a long one. */
const TOLL = 0.04;

/** One sample. `innovation` is in its own standard deviations, and `unit` turns a share of the work into those. */
export interface Observation {
  time: number;
  value: number;
  load: number;
  innovation: number;
  unit: number;
  correlation: number;
  /** The line's own error, in the units of the innovation. */
  doubt: number;
  /** How far to discount the evidence of a first jump, and of what follows it. */
  trust: number;
  lastingTrust: number;
}

/**
 * The likeliest onset of a step up of one size. In correlated noise a step shows mostly in its first jump, so it is
 * weighed against the two other things that jump: a shock that dies away, and a burst that jumps back.
 */
export class Step extends record('evidence', 'asBurst', 'began', 'length', 'value', 'load') {
  add(size: number, tails: Tails, seen: Observation): void {
    const { time, innovation, correlation, trust } = seen;
    const jump = size * seen.unit;
    const opening = trust * tails.favours(innovation, jump);
    if (this.evidence > 0) {
      if (time - this.began <= LONGEST_BURST_MS) {
        const height = Math.max(jump, -innovation);
        this.asBurst = Math.max(this.asBurst, this.evidence + trust * tails.favours(innovation, -correlation * height));
      }
      const doubt = (1 - correlation) * seen.doubt;
      this.evidence += seen.lastingTrust * tails.favours(innovation - doubt, (1 - correlation) * jump - doubt) - TOLL;
    }
    if (opening > Math.max(0, this.evidence) || this.evidence <= 0) {
      this.evidence = Math.max(0, opening);
      this.began = time;
      this.length = this.asBurst = 0;
    }
    const rate = 1 / ++this.length;
    this.value += rate * (seen.value - this.value);
    this.load += rate * (seen.load - this.load);
  }

  /** The line and the noise must not learn a step that is half proved. */
  get isTelling(): boolean {
    return this.share >= 0.5;
  }

  /** The share of the evidence that is in. */
  private get share(): number {
    return Math.min(this.evidence / OVER_NOISE, (this.evidence - this.asBurst) / OVER_BURST);
  }

  isConfirmed(time: number): boolean {
    return this.share >= 1 && this.length >= FEWEST_SAMPLES && time - this.began >= LONGEST_BURST_MS;
  }
}
