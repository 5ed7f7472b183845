import { Recording, type Batch, type Engine, type HistoryPort, type Registered } from '../../analyze/cql/index.js';
import { declaredColumns } from '../../monitor/files/columns.js';
import { readFileBatches } from './files.js';
import { SortedRows, stretchesOf, type SpanReader } from './sorted-rows.js';

export interface Input {
  readonly target: Registered;
  readonly file: string;
  readonly mappings: readonly string[];
}

function batchesOf({ target, file, mappings }: Input): AsyncIterable<Batch> {
  const columns = declaredColumns(target.kind, target.columns).map((column) => ({ ...column, required: true }));
  return readFileBatches(file, columns, { mappings });
}

/** The input files. They feed the engine in time order, and are the history that OFFSET and AT windows read. */
export class InputFiles implements HistoryPort {
  readonly isComplete = true;
  private readonly streams = new Map<string, SortedRows>();
  private readonly histories = new Map<string, SpanReader>();

  read(stream: string, from: number, to: number): Batch {
    const rows = this.streams.get(stream);
    if (!rows) return { length: 0, columns: {} };
    if (!this.histories.has(stream)) this.histories.set(stream, rows.reader());
    return new Recording(this.histories.get(stream)!(from, to), rows.timeColumn).between(from, to);
  }

  /** Reads every file before the first result, so that a bad row leaves no half answer. `pause` is awaited between steps. */
  async play(
    engine: Engine,
    inputs: readonly Input[],
    until: number | undefined,
    pause: () => Promise<void>,
  ): Promise<void> {
    for (const input of inputs.filter(({ target }) => target.kind === 'stream')) await this.sort(input);
    const sorted = [...this.streams.values()];
    for (const rows of sorted) rows.seal();
    const last = Math.max(...sorted.map((rows) => rows.last));

    // Tables have no time of their own: they are there from the first row of a stream.
    const hasStreams = engine.list().some(({ kind }) => kind === 'stream');
    const start = last > -Infinity ? undefined : (until ?? (hasStreams ? undefined : 0));
    for (const input of inputs.filter(({ target }) => target.kind === 'table'))
      for await (const batch of batchesOf(input)) engine.insert(input.target.name, batch, start);

    const end = last > -Infinity ? (until ?? last) : start;
    if (end === undefined) return;
    for (const { batches, complete } of stretchesOf(this.streams)) {
      for (const [stream, batch] of batches) engine.push(stream, batch);
      if (complete >= end) break;
      engine.advance(complete);
      await pause();
    }
    engine.advance(end);
  }

  private async sort(input: Input): Promise<void> {
    const { name, columns } = input.target;
    if (!this.streams.has(name))
      this.streams.set(name, new SortedRows(columns.find(({ type }) => type === 'timestamp')!.name));
    for await (const batch of batchesOf(input)) this.streams.get(name)!.add(batch);
  }
}
