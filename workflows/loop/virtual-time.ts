import type { Clock } from './interpreter.js';

interface Routine {
  at: number;
  /** Breaks ties, so that a run is the same every time. */
  turn: number;
  nudged: boolean;
  resume?: () => void;
}

/** Runs named routines one at a time, moving the time straight to whichever is due next. */
export class VirtualTime {
  readonly #routines = new Map<string, Routine>();
  #turns = 0;
  #yielded: { resolve(): void; reject(error: unknown): void } | undefined;

  constructor(public now: number) {}

  /** Does nothing if a routine of that name is still going. */
  start(name: string, body: (clock: Clock) => Promise<unknown>): void {
    if (this.#routines.has(name)) return;
    const routine: Routine = { at: this.now, turn: this.#turns++, nudged: false };
    const pause = (ms: number): Promise<void> =>
      new Promise((resume) => {
        Object.assign(routine, { at: this.now + (routine.nudged ? 0 : ms), turn: this.#turns++, resume });
        this.#yielded!.resolve();
      });
    routine.resume = () => {
      body({ pause })
        .finally(() => this.#routines.delete(name))
        .then(
          () => this.#yielded!.resolve(),
          (error: unknown) => this.#yielded!.reject(error),
        );
    };
    this.#routines.set(name, routine);
  }

  /** Ends the routine's present pause, or its next one if it is running. */
  nudge(name: string): void {
    const routine = this.#routines.get(name);
    if (routine) Object.assign(routine, { at: Math.min(routine.at, this.now), nudged: true });
  }

  /** Forgets every routine where it stands, as a crash would. */
  clear(): void {
    this.#routines.clear();
  }

  async advanceTo(time: number): Promise<void> {
    for (let next = this.#due(time); next; next = this.#due(time)) {
      const { resume } = next;
      this.now = Math.max(this.now, next.at);
      next.nudged = false;
      await new Promise<void>((resolve, reject) => {
        this.#yielded = { resolve, reject };
        resume!();
      });
    }
    this.now = Math.max(this.now, time);
  }

  #due(time: number): Routine | undefined {
    let first: Routine | undefined;
    for (const routine of this.#routines.values()) {
      if (routine.at > time) continue;
      if (!first || routine.at < first.at || (routine.at === first.at && routine.turn < first.turn)) first = routine;
    }
    return first;
  }
}
