/** Where a follower's thread is, in memory that outlives the thread. */
export class Progress {
  private readonly cells: Float64Array;

  constructor(readonly memory: SharedArrayBuffer = new SharedArrayBuffer(32)) {
    this.cells = new Float64Array(memory);
  }

  /** The record being processed; zero between records. */
  get position(): number {
    return this.cells[0]!;
  }

  set position(position: number) {
    this.cells[0] = position;
    this.cells[3]!++;
  }

  /** The mark of the site's query that is running; zero while none is. */
  get query(): number {
    return this.cells[2]!;
  }

  set query(mark: number) {
    this.cells[2] = mark;
    this.cells[3]!++;
  }

  /** How often `position` or `query` has been set, which stands still while the thread is stuck. */
  get turns(): number {
    return this.cells[3]!;
  }

  /** The receive time that the follower has read up to. */
  get received(): number {
    return this.cells[1]!;
  }

  set received(time: number) {
    this.cells[1] = time;
  }
}
