import { GarbageRate } from './garbage.js';
import { clamp, record } from './record.js';

/** Samples in a block while there is no sawtooth. */
const BLOCK = 5;
const LONGEST_BLURRED = 50;

export type BlockEnd = 'none' | 'whole' | 'partial';

const Fields = record(
  'lastMemory',
  'lastLoad',
  'products',
  'squares',
  'jitter',
  'drop',
  'cycle',
  'age',
  'lastAge',
  'height',
  'heights',
  'moments',
  'likeness',
  'changes',
  'changeSquares',
  'usualSpread',
  'isPresent',
  'isAligned',
  'lastChange',
  'step',
  'count',
  'time',
  'memory',
  'load',
  'lateLoad',
);

/**
 * Cuts memory samples into blocks. Where a garbage collector draws a sawtooth, a block is whole teeth,
 * whose mean does not depend on how much garbage there was.
 */
export class Sawtooth extends Fields {
  static readonly size = Fields.width + GarbageRate.width;
  readonly garbage = new GarbageRate();

  override at(cells: Float64Array, base: number): this {
    this.garbage.at(cells, base + Fields.width);
    return super.at(cells, base);
  }

  /** The block's mean, as it would be had its garbage come evenly. Load late in a tooth keeps the mean low. */
  get level(): number {
    const isOneTooth =
      this.isPresent && !this.isBlurred && this.count <= (this.age === 0 ? this.lastAge : this.age + 1);
    return this.memory + (isOneTooth ? (this.garbage.perLoad * this.lateLoad) / this.count : 0);
  }

  /** The cost of a transaction, as far as it shows from one sample to the next. */
  get promptCost(): number {
    return this.squares > 0 ? Math.max(0, this.products / this.squares) : 0;
  }

  /** What a transaction surely costs, since that much shows at once. */
  get leastCost(): number {
    return this.squares > 0 ? this.promptCost - (0.3 * this.jitter) / Math.sqrt(this.squares) : -Infinity;
  }

  /** How far a healthy sample can be from the mean of its tooth. */
  get swing(): number {
    return this.isPresent ? this.drop / 2 : 0;
  }

  /** What the block's own changes say of the error in its mean, so that a rough block proves less. */
  get roughness(): number {
    return Math.max(this.spread, this.usualSpread) / Math.sqrt(this.count);
  }

  /** How much of the present tooth has passed, going by its load; NaN when that is not known. */
  get phase(): number {
    return this.isPresent && this.isAligned && this.count === this.age + 1 && this.garbage.teeth > 0
      ? (this.count * this.garbage.atLoad(this.load)) / this.drop
      : NaN;
  }

  /** The error in the mean of a block that is not whole teeth. */
  get misalignment(): number {
    return this.isPresent && this.isBlurred ? 0.1 * this.drop * clamp(this.cycle / this.count, 1, 2.5) : 0;
  }

  private get isBlurred(): boolean {
    return 6 * this.jitter > this.drop;
  }

  private get spread(): number {
    return Math.sqrt(Math.max(0, this.changeSquares / this.count - (this.changes / this.count) ** 2));
  }

  startBlock(): void {
    if (this.count > 0) this.usualSpread += Math.min(0.5, this.count / 30) * (this.spread - this.usualSpread);
    this.count = this.changes = this.changeSquares = this.lateLoad = 0;
  }

  /** After a gap, the block in progress is worthless. */
  interrupt(): void {
    this.startBlock();
    this.lastMemory = this.isAligned = this.age = this.height = this.heights = this.moments = this.lastChange = 0;
  }

  /** Whether the block so far ends before this sample. `isAbove` says that no tooth is that tall. */
  endsBlock(memory: number, load: number, isAbove: boolean, isCalm: boolean): BlockEnd {
    const collected = this.lastMemory > 0 && this.isCollection(memory - this.lastMemory, load - this.lastLoad, isCalm);
    this.lastMemory = memory;
    this.lastLoad = load;
    if (!this.isPresent) {
      this.isAligned = Number(collected);
      return this.count >= BLOCK ? 'whole' : 'none';
    }
    // Under noise that hides collections, a block as long as a tooth is nearly as good as a tooth.
    if (this.isBlurred) {
      if (this.count < clamp(this.cycle, BLOCK, LONGEST_BLURRED)) return 'none';
      this.isAligned = 0;
      return 'whole';
    }
    if (collected && (this.count >= BLOCK || !this.isAligned)) {
      const wasAligned = this.isAligned;
      this.isAligned = 1;
      return wasAligned ? 'whole' : 'partial';
    }
    const isOverdue = this.count > 5 * this.cycle + BLOCK;
    if (!isOverdue && !(isAbove && this.count >= BLOCK)) return 'none';
    if (isOverdue) this.judge(0);
    this.isAligned = 0;
    return 'partial';
  }

  add(time: number, memory: number, load: number): void {
    const rate = 1 / ++this.count;
    this.time += rate * (time - this.time);
    this.memory += rate * (memory - this.memory);
    this.lateLoad += ((this.count - 1) / 2) * (load - this.load);
    this.load += rate * (load - this.load);
  }

  private isCollection(memoryChange: number, loadChange: number, isCalm: boolean): boolean {
    const change = memoryChange - this.promptCost * loadChange;
    const { jitter } = this;
    const collected = jitter > 0 && -change > Math.max(5 * jitter, this.isPresent ? 0.55 * this.drop : 0);
    // A step is a jump that the next sample does not take back.
    const kept = this.lastChange + Math.min(0, change);
    if (kept > 5 * jitter && jitter > 0) this.step = Math.max(this.step, kept);
    this.lastChange = change;
    this.age++;
    if (collected) {
      const age = (this.lastAge = this.age);
      const rise = age < 4 ? 0 : (12 * (this.moments - (age / 2) * this.heights)) / ((age - 1) * (age - 2));
      if (!this.isPresent || (isCalm && !this.isBlurred)) {
        const rate = this.isPresent ? 0.2 : 0.8;
        this.drop += rate * (-change - this.drop);
        this.cycle += rate * (this.age - this.cycle);
        this.judge(clamp(1 - Math.abs(rise / -change - 1), 0, 1));
      }
      if (this.isPresent && this.isAligned && this.count === age) this.garbage.learn(this.drop / age, this.load);
      this.age = this.height = this.heights = this.moments = 0;
      return true;
    }
    this.height += change;
    this.heights += this.height;
    this.moments += this.age * this.height;
    this.changes += change;
    this.changeSquares += change * change;
    const size = jitter > 0 ? Math.min(Math.abs(change), 5 * jitter) : Math.abs(change);
    this.jitter = Math.max(1, jitter + (size - jitter) / (jitter > 0 ? 16 : 1));
    this.products += (memoryChange * loadChange - this.products) / 200;
    this.squares += (loadChange * loadChange - this.squares) / 200;
    return false;
  }

  /** A collection takes back what has steadily built up since the one before. A dip of noise does not. */
  private judge(likeness: number): void {
    this.likeness += (this.isPresent ? 0.15 : 0.35) * (likeness - this.likeness);
    if (this.likeness > 0.45) this.isPresent = 1;
    else if (this.likeness < 0.2) this.isPresent = 0;
  }
}
