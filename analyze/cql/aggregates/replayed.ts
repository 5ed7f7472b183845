import type { AggregateDefinition } from '../types.js';
import { Held } from './held.js';

interface Log {
  /** Each is the arguments, and then the arrival number if there is one. */
  readonly rows: number[][];
  /** The aggregate's state after the first `applied` rows. */
  readonly state: Float64Array;
  applied: number;
}

/** A custom aggregate that cannot take a row back: its rows are kept, and added afresh once one has left. */
export class Replayed extends Held<Log> {
  constructor(private readonly definition: AggregateDefinition) {
    super();
  }

  add(slot: number, ...row: number[]): void {
    const log = this.stateOf(slot);
    const { arity } = this.definition;
    let place = log.rows.length;
    while (place > 0 && log.rows[place - 1]![arity]! > row[arity]!) place--;
    log.rows.splice(place, 0, row);
    if (place < log.applied) log.applied = 0;
  }

  remove(slot: number, ...row: number[]): void {
    const log = this.states[slot]!;
    const place = log.rows.findIndex((held) => held.every((value, i) => value === row[i] || Object.is(value, row[i])));
    log.rows.splice(place, 1);
    log.applied = 0;
  }

  result(slot: number, index: number): number {
    const log = this.stateOf(slot);
    const { definition } = this;
    if (log.applied === 0) {
      log.state.fill(0);
      definition.init?.(log.state, 0);
    }
    while (log.applied < log.rows.length)
      definition.add(log.state, 0, ...log.rows[log.applied++]!.slice(0, definition.arity));
    return definition.result(log.state, 0, index);
  }

  protected create(): Log {
    return { rows: [], state: new Float64Array(this.definition.size), applied: 0 };
  }

  protected sizeOf({ rows, state }: Log): number {
    return state.length + rows.length * (this.definition.arity + 7);
  }
}
