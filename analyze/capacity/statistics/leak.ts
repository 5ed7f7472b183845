import { Baseline } from './baseline.js';
import { Cadence } from './cadence.js';
import { lastingGrowth, neutralCost } from './growth.js';
import { clamp, record } from './record.js';
import { Sawtooth } from './sawtooth.js';
import { Series, type Trend } from './series.js';

/** The cumulative sum, in standard deviations beyond the first, that confirms a departure. */
const CONFIRMED = 6;
/** Below this the line goes on learning. */
const CALM = 1.5;
/** Growth below this is nobody's concern. */
export const LEAST_BYTES = 16e6;

const Fields = record(
  'evidence',
  'direction',
  'peak',
  'samples',
  'age',
  'slopeBefore',
  'excursion',
  'leaking',
  'hasLeaked',
  'began',
  'changed',
  'hadSawtooth',
  'lastTime',
  'lastMemory',
  'lastLoad',
  'hasLoad',
  'first',
);
const offsets = [Fields.width, Baseline.width, Cadence.width, Sawtooth.width, Series.size, Series.size].reduce(
  (ends, size) => [...ends, ends.at(-1)! + size],
  [0],
);

/** What the design says of a server's memory; NaN where it says nothing. */
export interface MemoryDesign {
  idle: number;
  cost: number;
  limit: number;
}

/**
 * Tells memory that grows with time from memory that follows load, saws, steps or levels off.
 * A departure from a steady baseline is found quickly; growth that was there from the start must outlast a warm-up.
 */
export class LeakTracker extends Fields {
  static readonly size = offsets.at(-1)!;
  readonly baseline = new Baseline();
  readonly sawtooth = new Sawtooth();
  /** Since the present departure began, and since the process did. */
  readonly episode = new Series();
  private readonly life = new Series();
  private readonly cadence = new Cadence();

  override at(cells: Float64Array, base: number): this {
    this.baseline.at(cells, base + offsets[1]!);
    this.cadence.at(cells, base + offsets[2]!);
    this.sawtooth.at(cells, base + offsets[3]!);
    this.episode.at(cells, base + offsets[4]!);
    this.life.at(cells, base + offsets[5]!);
    return super.at(cells, base);
  }

  /** `cpu` stands in for the load of a server that has never reported transactions. */
  add(
    time: number,
    memory: number,
    transactions: number,
    cpu: number,
    design: MemoryDesign,
    started: number,
    warmupMs: number,
  ): void {
    if (!(memory > 0)) return;
    const { baseline, cadence, sawtooth } = this;
    if (transactions >= 0 && !this.hasLoad) {
      this.cells.fill(0, this.base, this.base + LeakTracker.size);
      this.hasLoad = 1;
    }
    this.first ||= time;
    const given = this.hasLoad ? transactions : cpu;
    const load = given >= 0 ? given : sawtooth.lastLoad;
    const pause = cadence.note(time, started, warmupMs);
    if (pause !== 'none') {
      const fall = sawtooth.lastMemory - memory - baseline.cost * (sawtooth.lastLoad - load) - 2 * sawtooth.swing;
      if (pause === 'restart' || fall > (this.leaking ? this.peak / 2 : 0.1 * memory)) this.restart();
      sawtooth.interrupt();
    }
    const ceiling = baseline.expected(load) + 3 * baseline.error(load) + 2 * sawtooth.swing + 6 * sawtooth.jitter;
    const isAbove = memory > ceiling && baseline.count > 0 && !this.leaking;
    const end = sawtooth.endsBlock(memory, load, isAbove, this.evidence < CALM);
    if (end !== 'none') {
      if (sawtooth.count > 0 && !(this.age === 0 && cadence.isWarming(warmupMs))) this.block(end === 'whole', design);
      sawtooth.count = 0;
      if (this.direction === 0) sawtooth.step = 0;
    }
    sawtooth.add(time, memory, load);
  }

  /** The share of the evidence for a departure upwards that is in. */
  get suspicion(): number {
    return this.direction > 0 ? this.evidence / CONFIRMED : 0;
  }

  /** The leak's rate over its later half, once that is known well, so that it follows a change of pace. */
  get rate(): Trend {
    const { episode } = this;
    return episode.trend(
      episode.length >= 12 ? episode.length >> 1 : 0,
      episode.length,
      Math.max(0, this.baseline.cost),
    );
  }

  /** How far memory has grown since the departure began, at equal load. */
  get growth(): number {
    const cost = Math.max(0, this.baseline.cost);
    return this.lastMemory - cost * this.lastLoad - this.episode.level(0, cost);
  }

  /** The cost to take off so that a change of load cannot pass for growth. */
  private costOver(series: Series, from: number): number {
    return neutralCost(series, from, this.baseline.cost, this.sawtooth.promptCost);
  }

  private restart(): void {
    this.endEpisode();
    this.life.clear();
    this.age = this.lastTime = 0;
  }

  private endEpisode(): void {
    this.direction = this.evidence = this.leaking = this.baseline.previous = 0;
  }

  private block(isWhole: boolean, design: MemoryDesign): void {
    const { baseline, sawtooth } = this;
    const { time, load, count } = sawtooth;
    let { memory } = sawtooth;
    if (baseline.flatNoise === 0 || (sawtooth.isPresent !== this.hadSawtooth && !this.leaking)) {
      this.hadSawtooth = sawtooth.isPresent;
      baseline.flatNoise = 0;
      if (!isWhole) return;
      this.begin(memory, load, design);
    }
    if (!isWhole && this.leaking && count < sawtooth.cycle) return;
    if (!isWhole) {
      // Part of a tooth says only what even the tallest or lowest part would.
      const excess = memory - baseline.expected(load);
      if (Math.abs(excess) > sawtooth.swing) memory -= Math.sign(excess) * sawtooth.swing;
      else return;
    }
    this.age += count;
    const noise = baseline.noise(load);
    const spread = Math.hypot(noise, baseline.error(load));
    const excess = memory - baseline.expected(load);
    const innovation = baseline.innovation(excess / spread, load);
    this.weigh(innovation, excess / spread);
    if (this.direction !== 0) {
      this.samples += count;
      this.episode.add(time, memory, load);
      this.follow(memory, load, excess, design);
    }
    if (this.evidence < CALM && !this.leaking) {
      baseline.learnLine(memory, load, noise);
      baseline.learnNoise(excess / spread, innovation, load, 0.0005 * memory);
      this.excursion *= 1 - count / 100_000;
    }
    if (this.direction !== 0 || this.evidence === 0) baseline.previous = (memory - baseline.expected(load)) / spread;
    if (this.life.add(time, memory, load) && !this.leaking) this.reviewLife(design);
    this.lastTime = time;
    this.lastMemory = memory;
    this.lastLoad = load;
  }

  private begin(memory: number, load: number, { idle, cost }: MemoryDesign): void {
    const guess = cost > 0 ? cost : this.sawtooth.promptCost;
    const widest = cost > 0 ? cost : (0.5 * memory) / Math.max(load, this.hasLoad ? 1 : 100);
    const stated = idle >= 0 && cost > 0;
    const [base, excess] = stated ? [idle, memory - idle - cost * load] : [memory - guess * load, memory];
    this.baseline.start(base, stated ? 0.1 * idle + Math.abs(excess) / 2 : excess, guess, widest);
    this.baseline.guessNoise(load, 0.006 * memory);
    this.baseline.learnLine(memory, load, 0.006 * memory);
    this.restart();
    this.excursion = 0;
  }

  /** A CUSUM in whichever direction memory has left its line. */
  private weigh(innovation: number, residual: number): void {
    const { baseline, life } = this;
    const size = innovation / Math.sqrt(baseline.inflation);
    const direction = this.direction || Math.sign(size);
    // In correlated noise a level that stays away brings nothing new, but it has not come back either.
    const step = Math.max(direction * size - 1, direction * residual > 3 ? 0 : -Infinity);
    this.evidence = clamp(this.evidence + step, 0, 3 * CONFIRMED);
    if (this.evidence === 0 && this.direction !== 0 && !this.leaking) {
      if (this.direction > 0) this.excursion = Math.max(this.excursion, this.peak);
      this.direction = 0;
      return this.weigh(innovation, 0);
    }
    if (this.evidence === 0 || this.direction !== 0) return;
    this.direction = direction;
    this.peak = this.samples = 0;
    this.began = this.lastTime || this.sawtooth.time;
    this.episode.clear();
    if (this.lastTime > 0) this.episode.add(this.lastTime, this.lastMemory, this.lastLoad);
    const half = life.length >> 1;
    const before = life.length >= 5 ? life.trend(half, life.length, Math.max(0, baseline.cost)) : undefined;
    this.slopeBefore = before ? before.slope + 2 * before.error : Infinity;
  }

  /** A departure ends by coming back, by levelling off, or as a leak. */
  private follow(memory: number, load: number, excess: number, design: MemoryDesign): void {
    const { episode } = this;
    const cost = this.leaking ? Math.max(0, this.baseline.cost) : this.costOver(episode, 0);
    const growth = memory - cost * load - episode.level(0, cost);
    this.peak = Math.max(this.peak, this.leaking ? growth : excess);
    if (this.leaking && growth < 0.35 * this.peak) {
      // A slow fall was the program's own doing, and it may rise as far again.
      const isSudden = this.lastMemory - memory > 0.3 * this.peak;
      if (!isSudden) this.excursion = Math.max(this.excursion, this.peak);
      return isSudden ? this.restart() : this.endEpisode();
    }
    const { length } = episode;
    if (length < 3) return;
    const late = episode.trend(Math.min(length >> 1, length - 2), length, cost);
    const lateGrowth = (this.leaking ? late.slope + 3 * late.error : Math.abs(late.slope)) * late.span;
    const isLevel = lateGrowth < 0.12 * Math.abs(this.leaking ? growth : excess);
    if (isLevel && length >= 8 && this.samples >= 40 && !(this.leaking && memory > 0.9 * design.limit)) {
      this.baseline.relearn(memory, load, 1, 0.8);
      this.changed = this.began;
      return this.endEpisode();
    }
    if (this.leaking || this.direction < 0) return;
    const { slope } = episode.trend(0, length, cost);
    const isRising = slope > 0 && late.slope >= 0.5 * slope;
    if (isRising && this.isLeak(memory, load, Math.min(excess, 2 * growth), slope, design)) this.confirm(growth);
  }

  private isLeak(memory: number, load: number, growth: number, slope: number, design: MemoryDesign): boolean {
    const { baseline, sawtooth } = this;
    if (this.evidence < CONFIRMED * (1 + 6 / (baseline.count + 1))) return false;
    const usual = memory - growth;
    const gradual = growth - sawtooth.step;
    // The less that is known of a process, the more it must grow.
    const share = clamp(30 / (this.age - this.samples + 1), this.hasLoad ? 0.03 : 0.2, 0.3);
    if (gradual < Math.max(LEAST_BYTES, share * usual, 1.3 * this.excursion, sawtooth.step / 2)) return false;
    if (this.samples < 15 + 30 * Math.max(0, 1 - gradual / (0.25 * usual))) return false;
    const designed = design.idle + design.cost * load;
    const wasSteady = this.slopeBefore < slope / 3 || this.hasLeaked === 1;
    if (!wasSteady) return memory > 1.25 * designed;
    // A process may grow into its design, and may keep what a new peak of load made it take.
    const isNewPeak = load > 1.5 * baseline.highLoad;
    return memory > designed || ((Number.isNaN(designed) || this.samples >= 180) && !(isNewPeak && this.samples < 180));
  }

  private reviewLife(design: MemoryDesign): void {
    const { life, baseline } = this;
    const least = Math.max(LEAST_BYTES, 1.5 * this.excursion, 3 * baseline.noise(baseline.meanLoad));
    for (const from of life.length > 9 ? [1, life.length - 8] : [0]) {
      const cost = this.costOver(life, from);
      const growth = lastingGrowth(life, from, cost, {
        least,
        stepMs: this.cadence.step,
        limit: design.limit,
        hasLoad: this.hasLoad === 1,
      });
      if (growth === 0) continue;
      this.episode.copy(life, from);
      this.direction = 1;
      this.began = life.time(from <= 1 ? 0 : from);
      this.samples = (life.time(life.length - 1) - this.began) / this.cadence.step;
      return this.confirm(growth);
    }
  }

  private confirm(growth: number): void {
    this.leaking = this.hasLeaked = 1;
    this.peak = growth;
  }
}
