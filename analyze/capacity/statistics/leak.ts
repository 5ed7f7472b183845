import { HOUR_MS } from '../../../knowledge/model/time.js';
import { Baseline } from './baseline.js';
import { Cadence } from './cadence.js';
import { lastingGrowth, neutralCost, runawayGrowth } from './growth.js';
import { Ramp } from './ramp.js';
import { clamp, record } from './record.js';
import { Sawtooth } from './sawtooth.js';
import { Series, type Trend } from './series.js';

/** The cumulative sum, in standard deviations beyond the first, at which a departure is plain. */
const PLAIN = 6;
/** The standard deviations by which a ramp must stand out. */
const CERTAIN = 5.4;
/** Below this the line goes on learning. */
const CALM = 1.5;
/** Samples in which a process may still be on its first teeth. */
const YOUNG = 600;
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
  'isClimbing',
  'lowBlocks',
  'isTainted',
  'healthy',
  'designCost',
  'first',
);
const offsets = [
  Fields.width,
  Baseline.width,
  Cadence.width,
  Sawtooth.size,
  Series.size,
  Series.size,
  Ramp.size,
].reduce((ends, size) => [...ends, ends.at(-1)! + size], [0]);

type Rise = Readonly<Record<'memory' | 'load' | 'growth' | 'slope' | 'certainty' | 'samples', number>>;

/** What the design says of a server's memory; NaN where it says nothing. */
export interface MemoryDesign {
  idle: number;
  cost: number;
  limit: number;
  isHeap: boolean;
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
  private readonly ramp = new Ramp();
  private readonly cadence = new Cadence();

  override at(cells: Float64Array, base: number): this {
    this.baseline.at(cells, base + offsets[1]!);
    this.cadence.at(cells, base + offsets[2]!);
    this.sawtooth.at(cells, base + offsets[3]!);
    this.episode.at(cells, base + offsets[4]!);
    this.life.at(cells, base + offsets[5]!);
    this.ramp.at(cells, base + offsets[6]!);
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
    this.designCost = design.cost;
    const given = this.hasLoad ? transactions : cpu;
    const load = given >= 0 ? given : sawtooth.lastLoad;
    const pause = cadence.note(time, started, warmupMs);
    if (pause !== 'none') {
      const fall = sawtooth.lastMemory - memory - this.cost * (sawtooth.lastLoad - load) - 2 * sawtooth.swing;
      if (pause === 'restart' || fall > (this.leaking ? this.peak / 2 : 0.1 * memory)) this.restart();
      sawtooth.interrupt();
    }
    const ceiling =
      baseline.expected(load) +
      3 * baseline.error(load) +
      2 * sawtooth.swing +
      6 * sawtooth.jitter +
      0.25 * sawtooth.promptCost * load;
    const isAbove = memory > ceiling && baseline.count > 0 && !this.leaking;
    const end = sawtooth.endsBlock(memory, load, isAbove, this.evidence < CALM);
    if (end !== 'none') {
      if (this.age === 0 && cadence.isWarming(warmupMs)) {
        if (end === 'whole') this.life.add(sawtooth.time, sawtooth.memory, sawtooth.load);
      } else if (sawtooth.count > 0) this.block(end === 'whole', design);
      sawtooth.startBlock();
      if (this.direction === 0) sawtooth.step = 0;
    }
    sawtooth.add(time, memory, load);
    if (this.direction > 0 && !this.leaking && sawtooth.count % 2 === 0) this.glance(design);
  }

  /** What a transaction costs: as learned once that is known well, and until then as designed or as it seems. */
  get cost(): number {
    const { cost, costVariance } = this.baseline;
    const guess = this.designCost > 0 ? this.designCost : this.sawtooth.promptCost;
    const isKnown = this.baseline.count > 0 && !this.isTainted && costVariance < (0.25 * Math.max(cost, guess)) ** 2;
    return isKnown ? Math.max(0, cost) : guess;
  }

  /** The share of the evidence for a departure upwards that is in. */
  get suspicion(): number {
    const excess = this.lastMemory - this.baseline.expected(this.lastLoad);
    const isRising = this.direction > 0 && excess >= LEAST_BYTES / 2 && this.slopeBefore < Infinity;
    return Math.max(isRising ? this.evidence / PLAIN : 0, this.isClimbing / 2);
  }

  /** The leak's rate over its later half, once that is known well, so that it follows a change of pace. */
  get rate(): Trend {
    const { episode } = this;
    return episode.trend(episode.length >= 12 ? episode.length >> 1 : 0, episode.length, this.cost);
  }

  /** How far memory has grown since the departure began, at equal load. */
  get growth(): number {
    const cost = this.cost;
    return this.lastMemory - cost * this.lastLoad - this.episode.level(0, cost);
  }

  /** The cost to take off so that a change of load cannot pass for growth. */
  private costOver(series: Series, from: number): number {
    return neutralCost(series, from, this.cost, this.sawtooth.promptCost);
  }

  /** A departure smaller than this is part of what is usual. */
  private leastGrowth(memory: number): number {
    return Math.max(LEAST_BYTES, 0.03 * memory);
  }

  private restart(): void {
    this.endEpisode();
    this.life.clear();
    this.age = this.lastTime = this.isClimbing = 0;
  }

  private endEpisode(): void {
    // A line that was learned while memory grew is learned again.
    if (this.isTainted) this.baseline.flatNoise = this.baseline.count = this.isTainted = 0;
    this.ramp.forget();
    this.direction = this.evidence = this.leaking = this.baseline.previous = 0;
  }

  private block(isWhole: boolean, design: MemoryDesign): void {
    const { baseline, sawtooth } = this;
    const { time, load, count, roughness } = sawtooth;
    let memory = sawtooth.level;
    if (baseline.flatNoise === 0 || (sawtooth.isPresent !== this.hadSawtooth && !this.leaking)) {
      this.hadSawtooth = sawtooth.isPresent;
      baseline.flatNoise = 0;
      if (!isWhole) return;
      this.begin(memory, load, design);
    }
    if (!isWhole && count < (this.leaking ? sawtooth.cycle : 3)) return;
    if (!isWhole) {
      // Part of a tooth says only what even the tallest or lowest part would.
      const excess = memory - baseline.expected(load);
      if (Math.abs(excess) > sawtooth.swing) memory -= Math.sign(excess) * sawtooth.swing;
      else return;
    }
    this.age += count;
    if (this.age > YOUNG / 2 && !this.leaking) baseline.raiseCost(sawtooth.leastCost);
    const noise = Math.hypot(baseline.noise(roughness), sawtooth.misalignment);
    const spread = Math.hypot(noise, baseline.error(load));
    const excess = memory - baseline.expected(load);
    const innovation = baseline.innovation(excess / spread, roughness);
    this.weigh(innovation, excess / spread);
    this.ramp.add({ samples: count, excess, noise, error: baseline.error(load), correlation: baseline.correlation });
    if (this.direction !== 0) {
      this.samples += count;
      this.episode.add(time, memory, load);
      this.follow(memory, load, excess, design);
    }
    const isCalm = this.evidence < CALM;
    if (!this.leaking && this.direction <= 0) this.ramp.accept();
    if (!this.leaking && (isCalm || Math.abs(excess) < this.leastGrowth(memory))) {
      baseline.learnLine(memory, load, noise);
      baseline.learnNoise(excess / spread, innovation, roughness, 0.0005 * memory + 0.02 * sawtooth.swing);
      baseline.loadNoise = clamp(baseline.loadNoise, 0.5, 100);
      baseline.learnLoad(load);
      this.excursion *= 1 - count / 100_000;
    }
    if (this.direction !== 0 || this.evidence === 0) baseline.previous = (memory - baseline.expected(load)) / spread;
    if (this.life.add(time, memory, load) && !this.leaking) this.reviewLife(design);
    this.lastTime = time;
    this.lastMemory = memory;
    this.lastLoad = load;
  }

  /** Judges a tooth before it ends, which saves most of a tooth's time when the one before was already high. */
  private glance(design: MemoryDesign): void {
    const { baseline, sawtooth, episode } = this;
    const { time, load, count, phase, swing } = sawtooth;
    if (!(phase < 1) || count < 6 || episode.length < 2) return;
    const memory = sawtooth.level + swing * (1 - phase);
    const excess = memory - baseline.expected(load);
    const earlier = this.lastMemory - baseline.expected(this.lastLoad);
    // The pace of garbage over part of a tooth is less sure than over a whole one.
    const pace = (1.15 * sawtooth.garbage.miss) / Math.sqrt(phase);
    const noise = Math.hypot(baseline.noise(sawtooth.roughness), pace * swing * phase, swing / sawtooth.cycle);
    const cost = this.costOver(episode, 0);
    const growth = memory - cost * load - episode.level(0, cost);
    const { correlation } = baseline;
    const certainty = this.ramp.certainty({ samples: count, excess, noise, error: baseline.error(load), correlation });
    const seen = { memory, load, growth: Math.min(excess, 2 * growth), slope: growth / (time - episode.time(0)) };
    if (excess < 1.1 * earlier || !this.isLeak({ ...seen, certainty, samples: this.samples + count }, design)) return;
    episode.add(time, memory, load);
    this.lastMemory = memory;
    this.lastLoad = load;
    this.confirm(growth);
  }

  private begin(memory: number, load: number, { idle, cost }: MemoryDesign): void {
    const guess = cost > 0 ? cost : this.sawtooth.promptCost;
    const widest = cost > 0 ? cost : (0.5 * memory) / Math.max(load, this.hasLoad ? 1 : 100);
    const stated = idle >= 0 && cost > 0;
    const [base, excess] = stated ? [idle, memory - idle - cost * load] : [memory - guess * load, memory];
    this.baseline.start(base, stated ? 0.1 * idle + Math.abs(excess) / 2 : excess, guess, widest);
    this.baseline.guessNoise(load, 0.002 * memory + 0.06 * this.sawtooth.swing, 6);
    this.endEpisode();
    this.excursion = 0;
  }

  /** A CUSUM in whichever direction memory has left its line. */
  private weigh(innovation: number, residual: number): void {
    const { baseline, life } = this;
    const size = innovation / Math.sqrt(baseline.inflation);
    const direction = this.direction || Math.sign(size);
    // In correlated noise a level that stays away brings nothing new, but it has not come back either.
    const step = Math.max(direction * size - 1, direction * residual > 3 ? 0 : -Infinity);
    this.evidence = clamp(this.evidence + step, 0, 3 * PLAIN);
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
    const before = life.length >= 5 ? life.trend(half, life.length, this.cost) : undefined;
    this.slopeBefore = before ? before.slope + 2 * before.error : Infinity;
  }

  /** A departure ends by coming back, by levelling off, or as a leak. */
  private follow(memory: number, load: number, excess: number, design: MemoryDesign): void {
    const { episode } = this;
    const cost = this.leaking ? this.cost : this.costOver(episode, 0);
    const growth = memory - cost * load - episode.level(0, cost);
    // One high block may be a single shock, which says nothing of how far memory wanders.
    const earlier = this.lastMemory - this.baseline.expected(this.lastLoad);
    const held = Math.min(this.direction * excess, this.direction * earlier);
    this.peak = Math.max(this.peak, this.leaking ? growth : held);
    this.lowBlocks = this.leaking && growth < 0.35 * this.peak ? this.lowBlocks + 1 : 0;
    // In heavy noise one low block is no recovery.
    const isNoisy = 10 * this.baseline.noise(this.sawtooth.roughness) > this.peak;
    if (this.lowBlocks >= (isNoisy && !this.sawtooth.isPresent ? 12 : 1)) {
      // A slow fall was the program's own doing, and it may rise as far again.
      const isSudden = this.lastMemory - memory > 0.3 * this.peak;
      if (!isSudden && !isNoisy) this.excursion = Math.max(this.excursion, this.peak);
      return isSudden ? this.restart() : this.endEpisode();
    }
    const { length } = episode;
    if (length < 3) return;
    const late = episode.trend(Math.min(length >> 1, length - 2), length, cost);
    const lateGrowth = (this.leaking ? late.slope + 3 * late.error : Math.abs(late.slope)) * late.span;
    const isLevel = lateGrowth < 0.12 * Math.abs(this.leaking ? growth : excess);
    const isNewLevel = isLevel && length >= 8 && this.samples >= 40 && held >= this.leastGrowth(memory);
    if (this.leaking ? isLevel && length >= 8 && !(memory > 0.9 * design.limit) : isNewLevel) {
      this.baseline.relearn(
        memory + (earlier - excess) / 2,
        load,
        this.baseline.noise(this.sawtooth.roughness),
        1,
        0.8,
      );
      this.changed = this.began;
      return this.endEpisode();
    }
    if (this.leaking || this.direction < 0) return;
    const { slope } = episode.trend(0, length, cost);
    const isRising = slope > 0 && late.slope >= 0.5 * slope;
    const { samples } = this;
    const rise = {
      memory,
      load,
      growth: Math.min(excess, 2 * growth),
      slope,
      certainty: this.ramp.certainty(),
      samples,
    };
    if (isRising && this.isLeak(rise, design)) this.confirm(growth);
  }

  private isLeak({ memory, load, growth, slope, certainty, samples }: Rise, design: MemoryDesign): boolean {
    const { baseline, sawtooth } = this;
    if (certainty < CERTAIN) return false;
    const usual = memory - growth;
    // A young process may be on a tooth that is not yet known for one.
    const gradual = growth - sawtooth.step - (sawtooth.isPresent || this.age > YOUNG ? 0 : sawtooth.drop);
    // The less that is known of a process, the more it must grow.
    const share = clamp(30 / (this.age - this.samples + 1), this.hasLoad ? 0.03 : 0.2, 0.3);
    if (gradual < Math.max(LEAST_BYTES, share * usual, 1.3 * this.excursion, sawtooth.step / 2)) return false;
    if (samples < 15 + 25 * Math.max(0, 1 - gradual / (0.25 * usual))) return false;
    // With no load to go by, anything slower may be the morning.
    if (!this.hasLoad && slope * HOUR_MS < 0.15 * usual) return false;
    // The first tooth of all looks like a leak, until it is taller than any design allows for.
    const youth = sawtooth.isPresent || this.hasLeaked ? 0 : clamp(1.5 - (this.age - this.samples) / 200, 0, 1);
    const designed = (design.idle + design.cost * load) * (1 + 0.4 * youth);
    if (this.slopeBefore >= slope / 3 && !(this.hasLeaked && this.baseline.count >= 20)) return false;
    // A process may grow into its design, and may keep what a new peak of load made it take.
    const isNewPeak = load > 1.5 * baseline.highLoad;
    return memory > designed || ((Number.isNaN(designed) || samples >= 180) && !(isNewPeak && samples < 180));
  }

  /** Looks for growth in the whole life of the process, which needs no baseline and so cannot be learned into one. */
  private reviewLife({ idle, cost, limit, isHeap }: MemoryDesign): void {
    const { life, baseline, sawtooth } = this;
    const { length } = life;
    const recent = Math.max(0, length - 8);
    const { slope, error, span } = life.trend(recent, length, this.costOver(life, recent));
    this.isClimbing = Number(slope > 5 * error && slope * span > this.leastGrowth(life.level(recent, 0)));
    const terms = {
      least: Math.max(LEAST_BYTES, 1.5 * this.excursion, this.age > YOUNG ? 0 : 1.5 * sawtooth.drop),
      stepMs: this.cadence.step,
      limit,
      isHeap,
      hasLoad: this.hasLoad === 1,
      healthy: idle + cost * life.load(length - 1) || this.healthy || NaN,
    };
    for (let from = 0; from <= length - 4; from++) {
      const ofLoad = this.costOver(life, from);
      const isJudged = from === 1 || (from > 1 && from === recent);
      const growth = (isJudged && lastingGrowth(life, from, ofLoad, terms)) || runawayGrowth(life, from, ofLoad, terms);
      if (growth === 0) continue;
      this.episode.copy(life, from);
      this.direction = 1;
      this.began = life.time(from);
      this.samples = (life.time(length - 1) - this.began) / this.cadence.step;
      this.isTainted = Number(baseline.count > 0);
      return this.confirm(growth);
    }
  }

  private confirm(growth: number): void {
    this.leaking = this.hasLeaked = 1;
    this.healthy = this.episode.level(0, 0);
    this.peak = growth;
  }
}
