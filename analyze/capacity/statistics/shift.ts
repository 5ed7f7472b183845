import { Baseline, CLIP } from './baseline.js';
import { Bursts, LONGEST_BURST_MS } from './burst.js';
import { Cadence } from './cadence.js';
import { clamp, record } from './record.js';
import { Step, type Observation } from './step.js';
import { Tails } from './tails.js';

/** The log of the likelihood ratio that confirms a shift: chance reaches it about once in 10^8 samples. */
const CONFIRMED = 19;
/** No sample may count for more, so a burst of four leaves half of the evidence still to come. */
const MOST_PER_SAMPLE = CONFIRMED / 7.5;
/** Only the jump that starts a run may count for more, since a burst gives that back when it ends. */
const MOST_FOR_JUMP = 7;
const FEWEST_SAMPLES = 8;
/** An innovation this large is a jump; how often they come is learned. */
const JUMP = 3.5;
/** The noise is known well enough to test against after this many samples. */
const LEARNING_SAMPLES = 20;
/** Samples that teach the reference about a range of load. */
const REFERENCE_SAMPLES = 360;
const VARIANCE_SPAN = 64;
/** The steps looked for, in tolerances. The cumulative sum finds what is smaller, or gradual. */
const STEP_SIZES = [2.2, 3.3, 4.8];
/** A search for a smaller change than this would be slow to find a large one, and the line follows a small one anyway. */
const LEAST_TOLERANCE = 0.05;
/** The tails are known well enough to weigh a jump against after this many samples. */
const TAIL_SAMPLES = 200;

/** A cumulative sum in one direction, and the samples since it was last zero. */
class Run extends record('evidence', 'began', 'length', 'value', 'load') {
  add(time: number, step: number, opening: number, value: number, load: number): void {
    if (opening > this.evidence + step) this.evidence = 0;
    const isNew = this.evidence === 0;
    this.evidence = clamp(Math.max(this.evidence + step, opening), 0, CONFIRMED + MOST_PER_SAMPLE);
    if (this.evidence === 0) return;
    if (isNew) {
      this.began = time;
      this.length = 0;
    }
    // Later samples weigh more, since the first may be from before the shift.
    const rate = 2 / (++this.length + 1);
    this.value += rate * (value - this.value);
    this.load += rate * (load - this.load);
  }

  /** Samples of such a run are not learned from. Short runs are, or the tails of the noise would never be. */
  get isTelling(): boolean {
    return this.evidence >= CONFIRMED / 3 && this.length > 4;
  }

  isConfirmed(time: number): boolean {
    return this.evidence >= CONFIRMED && this.length >= FEWEST_SAMPLES && time - this.began >= LONGEST_BURST_MS;
  }
}

const Fields = record(
  'changed',
  'jumpRate',
  'extreme',
  'wasSaturated',
  'variance',
  'referenceIdle',
  'referenceCost',
  'referenceLow',
  'referenceHigh',
  'referenceUntil',
  'settled',
  'usualLoad',
  'first',
);
const offsets = [Fields, Baseline, Cadence, Run, Run, Bursts, Tails, ...STEP_SIZES.map(() => Step)].reduce(
  (ends, part) => [...ends, ends.at(-1)! + part.width],
  [0],
);

/**
 * Follows a measure against load, and moves its line only on evidence that stays valid however often one looks:
 * a two-sided CUSUM on residuals with their correlation removed.
 */
export class ShiftTracker extends Fields {
  static readonly size = offsets.at(-1)!;
  readonly baseline = new Baseline();
  readonly cadence = new Cadence();
  readonly bursts = new Bursts();
  private readonly up = new Run();
  private readonly down = new Run();
  private readonly tails = new Tails();
  private readonly steps: Step[];
  private readonly seen = {} as Observation;

  /** CPU is mostly cost per transaction, and is in percent; latency is mostly its idle value. */
  constructor(private readonly measure: 'cpu' | 'latency') {
    super();
    this.steps = measure === 'cpu' ? STEP_SIZES.map(() => new Step()) : [];
  }

  override at(cells: Float64Array, base: number): this {
    this.baseline.at(cells, base + offsets[1]!);
    this.cadence.at(cells, base + offsets[2]!);
    this.up.at(cells, base + offsets[3]!);
    this.down.at(cells, base + offsets[4]!);
    this.bursts.at(cells, base + offsets[5]!);
    this.tails.at(cells, base + offsets[6]!);
    for (let i = 0; i < this.steps.length; i++) this.steps[i]!.at(cells, base + offsets[7 + i]!);
    return super.at(cells, base);
  }

  /** `idle` and `cost` are the design's, or NaN. */
  add(
    time: number,
    value: number,
    load: number,
    idle: number,
    cost: number,
    tolerance: number,
    started: number,
    warmupMs: number,
  ): void {
    if (!(value >= 0 && load >= 0)) return;
    const { baseline, cadence, up, down } = this;
    if (cadence.note(time, started, warmupMs) !== 'none') {
      this.dropEvidence();
      this.bursts.began = 0;
    }
    if (cadence.isWarming(warmupMs)) return;
    if (this.jumpRate === 0) {
      if (load === 0) return;
      this.begin(value, load, idle, cost);
    }

    const expected = baseline.expected(load);
    const error = baseline.error(load);
    const noise = baseline.noiseAt(load);
    const spread = Math.sqrt(noise * noise + error * error);
    const residual = (value - expected) / spread;
    const innovation = baseline.innovation(residual, load);
    // A CPU at its ceiling says only that the true value is higher.
    const isSaturated = this.measure === 'cpu' && value >= 99.5 && value <= 100;
    if (isSaturated && residual < 1) return;

    if (baseline.count >= LEARNING_SAMPLES) {
      const work = this.work(expected, load, cost);
      const tolerated = Math.max(tolerance, LEAST_TOLERANCE) * work;
      const shift = clamp(3 * noise, tolerated, 2 * tolerated);
      this.weigh(time, value, load, innovation, shift / spread, error / spread);
      if (this.measure === 'cpu')
        this.watchBursts(
          time,
          value - expected,
          residual,
          this.wasSaturated ? Math.min(0, innovation) : innovation,
          work,
        );
      this.wasSaturated = Number(isSaturated);
      this.variance += (Math.min(innovation * innovation, CLIP * CLIP) - this.variance) / VARIANCE_SPAN;
      const step = this.weighSteps(time, value, load, innovation, tolerated / spread, error / spread);
      const run = step ?? (up.isConfirmed(time) ? up : down.isConfirmed(time) ? down : undefined);
      if (run) return this.move(run, warmupMs);
    }
    const isBursting = this.bursts.began > 0 && this.bursts.surprises > 0;
    const isUsual = !up.isTelling && !down.isTelling && !isBursting;
    if (isUsual && baseline.count >= LEARNING_SAMPLES) this.tails.learn(innovation);
    if (isUsual && !this.steps.some((step) => step.isTelling)) {
      // Residuals that stay on one side are a creep, which the line follows so that it shows against the reference.
      baseline.learnLine(value, load, noise, 1, 1e-4 + Math.max(0, baseline.wander - 1.5) / 300);
      // While few samples are known, the first of a shift would outweigh them all.
      const pace = Math.max(up.evidence, down.evidence) < CONFIRMED / 3 ? 1 : Math.min(1, baseline.count / 1500);
      const isKnownLoad = load <= 1.15 * this.referenceHigh && load >= this.referenceLow / 1.15;
      baseline.learnNoise(
        residual,
        innovation,
        load,
        this.leastNoise(expected),
        this.unrest > 2 && isKnownLoad ? 0.02 : pace,
      );
      baseline.learnLoad(load);
      // Were it to vanish in a quiet night, the part that grows with load would be missed in the morning.
      baseline.loadNoise = Math.max(baseline.loadNoise, baseline.flatNoise / baseline.highLoad ** 2);
      this.adoptReference();
    }
    this.jumpRate += (Number(innovation > JUMP) - this.jumpRate) / Math.min(baseline.count + 100, 20_000);
    this.usualLoad += (load - this.usualLoad) / Math.min(++this.settled + FEWEST_SAMPLES, 3000);
    baseline.previous = residual;
  }

  /** The share of the evidence for a rise that is in. */
  get suspicion(): number {
    return this.up.evidence / CONFIRMED;
  }

  /** The variance of late, as a multiple of the usual one. It saturates near nine. */
  get unrest(): number {
    return this.baseline.count > 5 * VARIANCE_SPAN ? this.variance : NaN;
  }

  private leastNoise(expected: number): number {
    return this.measure === 'cpu' ? 0.05 : 1e-5 + 0.01 * Math.abs(expected);
  }

  /** The part of the expected value that a tolerance applies to. */
  private work(expected: number, load: number, cost: number): number {
    if (this.measure === 'latency') return Math.max(expected, 1e-4);
    return cost > 0 ? Math.max(cost, this.baseline.cost) * load : Math.max(this.baseline.cost * load, expected / 2, 0);
  }

  private begin(value: number, load: number, idle: number, cost: number): void {
    const { baseline } = this;
    if (this.measure === 'latency') baseline.start(value, value + 1e-4, 0, (0.3 * value + 1e-4) / load);
    else {
      const [base, spread] = idle >= 0 ? [idle, 0.2 + 0.2 * idle] : [Math.min(value / 4, 2), 3];
      const guess = cost > 0 ? cost : (value - Math.min(base, value) + 0.1) / load;
      baseline.start(base, spread, guess, Math.max(guess / 2, Math.abs((value - base) / load - guess)));
    }
    const noise = 0.1 * value + 3 * this.leastNoise(value);
    baseline.guessNoise(load, this.measure === 'cpu' ? Math.min(noise, 0.5) : noise, noise / load);
    this.jumpRate = 0.003;
    this.usualLoad = this.referenceLow = load;
    this.first = this.cadence.last;
    this.variance = 1;
  }

  /** `shift` is the change looked for and `doubt` the line's own error, both in standard deviations. */
  private weigh(time: number, value: number, load: number, innovation: number, shift: number, doubt: number): void {
    const { correlation, inflation, inexperience } = this.baseline;
    const whitened = Math.sqrt((1 - correlation) / (1 + correlation));
    const size = shift * whitened;
    const bar = size / 2 + doubt * whitened;
    const weight = size / (inflation * inexperience);
    const rise = Math.min(MOST_PER_SAMPLE, weight * clamp(innovation - bar, -2 * CLIP, CLIP));
    const fall = Math.min(MOST_PER_SAMPLE, weight * clamp(-innovation - bar, -2 * CLIP, CLIP));
    // In correlated noise most of what a shift shows is its first jump; the jump back ends a burst.
    const jump = Math.abs(innovation) > JUMP ? Math.min(-Math.log(this.jumpRate), MOST_FOR_JUMP) : 0;
    if (innovation < -JUMP) this.up.evidence = 0;
    if (innovation > JUMP) this.down.evidence = 0;
    this.up.add(time, rise, innovation > 0 ? jump : 0, value, load);
    this.down.add(time, fall, innovation < 0 ? jump : 0, value, load);
  }

  /** Gives the step that is confirmed, if one is. `tolerance` and `doubt` are in standard deviations. */
  private weighSteps(
    time: number,
    value: number,
    load: number,
    innovation: number,
    tolerance: number,
    doubt: number,
  ): Step | undefined {
    const { seen, steps, tails, baseline } = this;
    if (tails.count < TAIL_SAMPLES) return undefined;
    const fresh = Math.sqrt(1 - baseline.correlation ** 2);
    seen.time = time;
    seen.value = value;
    seen.load = load;
    seen.innovation = innovation;
    seen.unit = tolerance / fresh;
    seen.doubt = doubt / fresh;
    seen.correlation = baseline.correlation;
    // Noise that has been above the usual of late may be so still.
    seen.trust = 1 / (1 + 60 / baseline.count) / Math.max(1, this.variance - 0.6);
    seen.lastingTrust = Math.min(seen.trust, 1 / baseline.inexperience) / baseline.inflation;
    let best: Step | undefined;
    for (let i = 0; i < steps.length; i++) {
      const step = steps[i]!;
      step.add(STEP_SIZES[i]!, tails, seen);
      if (step.isConfirmed(time) && !(best && best.evidence > step.evidence)) best = step;
    }
    return best;
  }

  private dropEvidence(): void {
    this.up.evidence = this.down.evidence = 0;
    for (const step of this.steps) step.evidence = 0;
  }

  private watchBursts(time: number, excess: number, residual: number, innovation: number, work: number): void {
    // Heavier tails, or fewer samples to tell by, raise the bar. A burst must not raise its own.
    if (this.bursts.began === 0) this.extreme = 6 + 2000 * this.jumpRate + 800 / this.baseline.count;
    const size = Math.abs(innovation) / this.extreme;
    const surprise = size < 1 ? 0 : size > 4 && this.jumpRate < 0.001 ? 2 : 1;
    this.bursts.note(time, excess, excess > 10 && excess > 0.4 * work && residual > 4, surprise);
  }

  private move(run: Run | Step, warmupMs: number): void {
    const { baseline, cadence } = this;
    const before = baseline.expected(run.load);
    const isNewLoad = run.load > 1.3 * baseline.highLoad || run.load < baseline.lowLoad / 1.3;
    const wasUsual = this.changed === 0;
    baseline.relearn(
      run.value,
      run.load,
      baseline.noiseAt(run.load),
      0.75 * run.length,
      this.measure === 'cpu' ? 1 : 0,
    );
    const growth = clamp(run.value / before, 0.5, 4) ** 2 || 1;
    baseline.loadNoise *= growth;
    if (this.measure === 'latency') baseline.flatNoise *= growth;
    const followsRestart = run.began - cadence.resumed <= cadence.warmup(warmupMs) + 2 * cadence.step;
    this.changed = followsRestart ? cadence.resumed : run.began;
    this.dropEvidence();
    this.settled = 0;
    this.variance = 1;
    this.usualLoad = run.load;
    // A load never seen before teaches the curve; it shows no change in it.
    if (!wasUsual || !(isNewLoad || baseline.count < 3 * LEARNING_SAMPLES)) return;
    this.changed = 0;
    this.referenceUntil = baseline.count + REFERENCE_SAMPLES;
  }

  /** The reference follows the line at first, and for a while whenever the load takes it somewhere new. */
  private adoptReference(): void {
    const { baseline } = this;
    if (baseline.highLoad > 1.15 * this.referenceHigh || baseline.lowLoad < this.referenceLow / 1.5 - 1) {
      this.referenceHigh = Math.max(this.referenceHigh, baseline.highLoad);
      this.referenceLow = Math.min(this.referenceLow, baseline.lowLoad);
      this.referenceUntil = baseline.count + REFERENCE_SAMPLES;
    }
    if (this.changed > 0 || baseline.count > this.referenceUntil) return;
    this.referenceIdle = baseline.idle;
    this.referenceCost = baseline.cost;
  }
}
