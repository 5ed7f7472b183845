import { record } from './record.js';

const GAP_STEPS = 3.5;
const WARMUP_SAMPLES = 30;
const LONGEST_WARMUP_MS = 15 * 60_000;

export type Break = 'none' | 'gap' | 'restart';

/** When a server's samples come, and whether it may still be warming up after a restart. */
export class Cadence extends record('last', 'step', 'started', 'resumed') {
  /** `started` is the latest restart that is known of. A gap may hide one that is not. */
  note(time: number, started: number, warmupMs: number): Break {
    const elapsed = time - this.last;
    const isFirst = this.last === 0;
    const isGap = this.step > 0 && elapsed > GAP_STEPS * this.step;
    this.last = time;
    if (!isFirst && elapsed > 0) {
      this.step = this.step === 0 ? elapsed : this.step + (Math.min(elapsed, 4 * this.step) - this.step) / 8;
    }
    if (isFirst || (started > this.started && started <= time)) {
      if (started <= time) this.started = started;
      this.resumed = time;
      return 'restart';
    }
    if (!isGap) return 'none';
    // A sender that often drops samples must still be judged half of the time.
    if (time - elapsed - this.resumed >= 2 * this.warmup(warmupMs)) this.resumed = time;
    return 'gap';
  }

  warmup(statedMs: number): number {
    return statedMs >= 0 ? statedMs : Math.min(WARMUP_SAMPLES * this.step, LONGEST_WARMUP_MS) || 1;
  }

  isWarming(warmupMs: number): boolean {
    return this.last - this.resumed < this.warmup(warmupMs);
  }
}
