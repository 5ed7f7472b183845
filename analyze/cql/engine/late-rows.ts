import type { Batch, Row } from '../batch.js';
import type { Named } from '../planner/plan.js';
import { digest } from '../planner/term.js';
import type { Entry } from './catalog.js';
import type { Graph } from './graph.js';
import { StreamSource } from './stream-source.js';
import { isBatch } from './values.js';

// A stream's late rows go through a source of their own, whose instant is the one at which they are let in.
// It exists only while a query reads it.

const INSTANT = '\0instant';

const keyOf = ({ fingerprint, birth }: Entry): string => digest(fingerprint, birth, 'late');

export function lateRowsOf(stream: Entry, graph: () => Graph): Named {
  const { columns } = stream;
  const name = `${stream.name} (late)`;
  return {
    name,
    yields: 'stream',
    columns,
    plan: undefined,
    get view() {
      const all = [{ name: INSTANT, type: 'timestamp' } as const, ...columns];
      const { view } = graph().add(keyOf(stream), (setting) => new StreamSource(setting, name, all));
      return { ...view, terms: view.terms.slice(1) };
    },
  };
}

export function admitLate(
  stream: Entry,
  sources: readonly StreamSource[],
  rows: readonly Row[] | Batch,
  at: number,
): void {
  const wanted = keyOf(stream);
  sources
    .find(({ key }) => key === wanted)
    ?.push(
      isBatch(rows)
        ? { length: rows.length, columns: { ...rows.columns, [INSTANT]: new Float64Array(rows.length).fill(at) } }
        : rows.map((row) => ({ ...row, [INSTANT]: at })),
      -Infinity,
    );
}
