import { isText, type Batch } from '../batch.js';
import { columnsIn } from '../engine/values.js';
import type { PastShape } from '../language/ast.js';
import { SimpleOperator, type Setting, type View } from '../operators/operator.js';
import { roundUp, runQueue } from '../operators/time-window.js';
import { costOf, describeWindow, spanExtent } from '../planner/extent.js';
import type { Named } from '../planner/plan.js';
import { namedFields, valueFields } from '../runtime/records.js';
import { FIRST_COLUMN, Queue } from '../runtime/rows.js';
import type { ColumnInfo, MemoryPart } from '../types.js';
import type { HistoryPort, StreamSpan } from './port.js';

/** Rows wait in memory for an offset up to this long, since a store may not have the latest ones yet. */
const LONGEST_WAIT_MS = 15 * 60_000;

export interface PastSpec {
  readonly shape: PastShape;
  readonly stream: Pick<Named, 'name' | 'columns'>;
  /** Those of the stream's columns that the view has. */
  readonly columns: readonly ColumnInfo[];
  readonly history: HistoryPort | undefined;
}

/** A window with OFFSET or AT. After the view's columns come each row's own instant and its arrival number. */
export class PastWindow extends SimpleOperator {
  override readonly variables = { inside: 0, arrivals: 0, began: Infinity };
  private readonly queue: Queue;
  private readonly row: Float64Array;

  constructor(
    setting: Setting,
    view: View,
    private readonly spec: PastSpec,
  ) {
    super(setting, [view], view.terms.length + 2);
    const fields = [...valueFields('column ', view.terms), ...namedFields('instant', 'arrival')];
    this.queue = this.keep('rows', new Queue([...namedFields('enters', 'leaves'), ...fields]));
    this.row = new Float64Array(fields.length);
  }

  /** The stored rows that a round needs. */
  wanted(from: number, until: number): StreamSpan | undefined {
    const { shape, stream, history } = this.spec;
    const { past, range, slide } = shape;
    const isFirst = from <= this.variables.began;
    if (!history || (!isFirst && (this.takesLiveRows || 'at' in past))) return undefined;
    const [first, to] =
      'at' in past
        ? [past.at - range + 1, Math.min(past.at + 1, this.takesLiveRows ? from : Infinity)]
        : [
            (isFirst ? Math.floor(from / slide) * slide - range + 1 : from) - past.offset,
            this.takesLiveRows ? from : until - past.offset + 1,
          ];
    return first < to ? { stream: stream.name, from: first, to } : undefined;
  }

  run(from: number, until: number): void {
    const { variables, row } = this;
    const span = this.wanted(from, until);
    variables.began = Math.min(variables.began, from);
    if (span) this.recall(this.spec.history!.read(span.stream, span.from, span.to), from);
    const { data, width, length } = this.inputs[0]!.rows;
    for (let at = 0; this.takesLiveRows && at < length * width; at += width) {
      for (let column = FIRST_COLUMN; column < width; column++) row[column - FIRST_COLUMN] = data[at + column]!;
      this.take(data[at]!, from);
    }
    variables.inside = runQueue(this.queue, variables.inside, until, this.output.rows);
  }

  describe(): string {
    return `Window ${describeWindow(this.spec.shape, [])} on the history of ${this.spec.stream.name}`;
  }

  override memory(): MemoryPart[] {
    const { past, range, slide } = this.spec.shape;
    if ('at' in past) return [];
    return [costOf(spanExtent(range + slide - 1 + (this.takesLiveRows ? past.offset : 0)), this.queue.width)];
  }

  private get takesLiveRows(): boolean {
    const { shape, history } = this.spec;
    return !history || ('at' in shape.past ? !history.isComplete : shape.past.offset <= LONGEST_WAIT_MS);
  }

  private recall(batch: Batch, from: number): void {
    const { stream, columns } = this.spec;
    const timeColumn = stream.columns.find(({ type }) => type === 'timestamp')!;
    const [times, ...given] = columnsIn(stream.name, batch, [timeColumn, ...columns]);
    for (let index = 0; index < batch.length; index++) {
      for (let place = 0; place < given.length; place++) {
        const column = given[place];
        const value = column && (isText(column) ? column.dictionary[column.codes[index]!] : column[index]);
        this.row[place] = typeof value === 'string' ? this.dictionary.code(value) : (value ?? NaN);
      }
      this.take(Math.floor((times as Float64Array)[index]!), from);
    }
  }

  private take(time: number, from: number): void {
    const { row } = this;
    const { past, range, slide } = this.spec.shape;
    row[row.length - 2] = time;
    row[row.length - 1] = this.variables.arrivals++;
    if ('at' in past) {
      const enters = this.takesLiveRows ? Math.max(from, time) : from;
      if (time > past.at - range && time <= past.at) this.output.rows.add(enters, 1, row, 0);
      return;
    }
    const enters = Math.max(from, roundUp(time + past.offset, slide));
    const leaves = roundUp(time + past.offset + range, slide);
    if (enters >= leaves) return;
    this.queue.reserve(1);
    this.queue.add(enters, leaves, row, 0);
  }
}
