import { clamp, record } from './record.js';

/** Samples in a block while there is no sawtooth. */
const BLOCK = 5;

export type BlockEnd = 'none' | 'whole' | 'partial';

/**
 * Cuts memory samples into blocks. Where a garbage collector draws a sawtooth, a block is whole teeth,
 * whose mean does not depend on how much garbage there was.
 */
export class Sawtooth extends record(
  'lastMemory',
  'lastLoad',
  'products',
  'squares',
  'jitter',
  'drop',
  'cycle',
  'age',
  'height',
  'heights',
  'symmetry',
  'isPresent',
  'isAligned',
  'lastChange',
  'step',
  'count',
  'time',
  'memory',
  'load',
) {
  /** The cost of a transaction, as far as it shows from one sample to the next. */
  get promptCost(): number {
    return this.squares > 0 ? Math.max(0, this.products / this.squares) : 0;
  }

  /** How far a healthy sample can be from the mean of its tooth. */
  get swing(): number {
    return this.isPresent ? this.drop / 2 : 0;
  }

  /** After a gap, the block in progress is worthless. */
  interrupt(): void {
    this.lastMemory = this.count = this.isAligned = this.age = this.height = this.heights = this.lastChange = 0;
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
      const aboveMean = this.height - this.heights / this.age;
      if (isCalm || !this.isPresent) {
        const rate = this.isPresent ? 0.2 : 0.6;
        this.drop += rate * (-change - this.drop);
        this.cycle += rate * (this.age - this.cycle);
        this.judge(this.age < 3 ? 0 : clamp(Math.min(aboveMean, -change - aboveMean) / -change, 0, 0.5));
      }
      this.age = this.height = this.heights = 0;
      return true;
    }
    this.height += change;
    this.heights += this.height;
    const size = jitter > 0 ? Math.min(Math.abs(change), 5 * jitter) : Math.abs(change);
    this.jitter = Math.max(1, jitter + (size - jitter) / (jitter > 0 ? 16 : 1));
    this.products += (memoryChange * loadChange - this.products) / 200;
    this.squares += (loadChange * loadChange - this.squares) / 200;
    return false;
  }

  /** A collection falls from above the mean to as far below it. Dips and peaks of noise do not. */
  private judge(symmetry: number): void {
    this.symmetry += 0.3 * (symmetry - this.symmetry);
    if (this.symmetry > 0.25) this.isPresent = 1;
    else if (this.symmetry < 0.1) this.isPresent = 0;
  }
}
