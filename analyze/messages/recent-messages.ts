import { firstAtOrAfter, inTimeOrder, timesOf, timeSpan } from '../../knowledge/history/arrange.js';
import { valueAt, type Batch } from '../cql/batch.js';

export interface Message {
  readonly id: string | null;
  readonly level: string | null;
  readonly text: string | null;
}

/** The batches that time has not passed yet, so that a finding can quote its message without windows carrying text. */
export class RecentMessages {
  private held: { batch: Batch; isSorted: boolean; readonly first: number; readonly last: number }[] = [];

  add(batch: Batch): void {
    this.held.push({ batch, isSorted: false, ...timeSpan(batch) });
  }

  batches(): Batch[] {
    return this.held.map(({ batch }) => batch);
  }

  forgetThrough(time: number): void {
    if (this.held.some(({ last }) => last <= time)) this.held = this.held.filter(({ last }) => last > time);
  }

  *at(time: number, source: string): Generator<Message> {
    for (const entry of this.held) {
      if (time < entry.first || time > entry.last) continue;
      if (!entry.isSorted) Object.assign(entry, { batch: inTimeOrder(entry.batch), isSorted: true });
      const { columns, length } = entry.batch;
      const times = timesOf(entry.batch);
      for (let row = firstAtOrAfter(times, length, time); row < length && times[row] === time; row++) {
        if (valueAt(columns.source, row) !== source) continue;
        yield {
          id: valueAt(columns.id, row),
          level: valueAt(columns.level, row),
          text: valueAt(columns.text, row),
        } as Message;
      }
    }
  }
}
