import type { Catalog } from '../engine/catalog.js';
import { PastWindow } from './past-window.js';
import type { HistoryWanted } from './port.js';
import { StoredTable } from './stored-table.js';

export function historyWanted(catalog: Catalog, from: number, until: number): HistoryWanted {
  const operators = from <= until ? catalog.graph.operators : [];
  const readersOf = (table: string): string[] =>
    catalog.entries
      .filter(({ reads, into }) => reads.some((read) => read.name === table && read !== into))
      .map(({ name }) => name);
  return {
    spans: operators.filter((each) => each instanceof PastWindow).flatMap((window) => window.wanted(from, until) ?? []),
    tables: operators
      .filter((each) => each instanceof StoredTable)
      .flatMap(({ name, mustLoad }) => (mustLoad ? { name, readers: readersOf(name) } : [])),
  };
}
