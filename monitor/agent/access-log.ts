import { Tail } from './tail.js';

/** nginx's `$request_time`, in seconds, written as `rt=0.012` or under that name. The last one counts: clients write the earlier fields. */
const REQUEST_TIME = /^.*(?: rt=| request_time=|"request_time": ?"?)(\d+(?:\.\d+)?)/;

/** Counts a line as a transaction. */
export class AccessLog {
  private readonly tail: Tail;
  private readAt: number | undefined;

  constructor(file: string) {
    this.tail = new Tail(file);
  }

  /** Undefined while there is no such file: that is unknown load, not none. */
  read(now: number): { transactions?: number; latency?: number } | undefined {
    let count = 0;
    let timed = 0;
    let seconds = 0;
    for (let lines; (lines = this.tail.read()).length > 0; count += lines.length) {
      for (const line of lines) {
        const time = REQUEST_TIME.exec(line)?.[1];
        if (time === undefined) continue;
        timed++;
        seconds += Number(time);
      }
    }
    const before = this.readAt;
    this.readAt = now;
    if (count === 0 && !this.tail.exists) return undefined;
    if (before === undefined) return {};
    return { transactions: (1000 * count) / (now - before), ...(timed > 0 && { latency: seconds / timed }) };
  }

  close(): void {
    this.tail.close();
  }
}
