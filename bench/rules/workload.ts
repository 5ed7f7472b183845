import type { Batch, TextColumn } from '../../analyze/cql/index.js';
import { Random } from '../../scenarios/simulator/random.js';

export const IDS = 5000;
export const SOURCES = 500;
export const START = Date.parse('2027-01-01T00:00:00Z');
const BATCH_ROWS = 5000;
const MESSAGES_A_SECOND = 1000;

const ids = Array.from({ length: IDS }, (_, index) => `M${index}`);
const sources = Array.from({ length: SOURCES }, (_, index) => `host${index}`);

export type BenchRule =
  | { match: { id?: string; source?: string; level?: string; text?: string }; count: number; within: string }
  | { all: string[]; within: string }
  | { after: string; expect: string; within: string };

/** A data centre's mix: 70% a given id or source, 25% a count within a time, and 5% sets and absences. */
export function mixedRules(count: number): Record<string, BenchRule> {
  const random = new Random(1);
  const id = (): string => ids[Math.floor(random.next() * IDS)]!;
  const ruleAt = (index: number): BenchRule => {
    const share = index / count;
    if (share < 0.6) return { match: { id: id() }, count: 1, within: '5m' };
    if (share < 0.7) return { match: { source: sources[index % SOURCES], level: 'error' }, count: 1, within: '5m' };
    if (share < 0.95) return { match: { id: id() }, count: 2 + (index % 9), within: ['1m', '5m', '15m'][index % 3]! };
    return index % 2 ? { all: [id(), id(), id()], within: '5m' } : { after: id(), expect: id(), within: '5m' };
  };
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`rule-${index}`, ruleAt(index)]));
}

export const textRules = (count: number): Record<string, BenchRule> =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `rule-${index}`,
      { match: { text: `fault ${index * 5} in` }, count: 1, within: '5m' },
    ]),
  );

/**
 * Each source has ten ids of its own, so a tenth or more of all messages matter to some rule. One message in a thousand
 * has any id at all, which keeps findings opening and closing.
 */
export function messageBatches(total: number, withText: boolean): Batch[] {
  const random = new Random(2);
  const levels = ['info', 'error'];
  return Array.from({ length: total / BATCH_ROWS }, (_, batch) => {
    const time = new Float64Array(BATCH_ROWS);
    const column = (dictionary: string[]): TextColumn => ({ dictionary, codes: new Int32Array(BATCH_ROWS) });
    const texts: string[] = [];
    const [source, id, level, text] = [column(sources), column(ids), column(levels), column(texts)];
    for (let row = 0; row < BATCH_ROWS; row++) {
      const number = batch * BATCH_ROWS + row;
      const isRare = random.next() < 0.001;
      time[row] = START + Math.floor((1000 * number) / MESSAGES_A_SECOND);
      source.codes[row] = Math.floor(random.next() * SOURCES);
      id.codes[row] = Math.floor(isRare ? random.next() * IDS : (source.codes[row]! + random.next()) * (IDS / SOURCES));
      level.codes[row] = Number(random.next() < 0.01);
      if (withText)
        text.codes[row] =
          texts.push(
            [`request ${number}`, isRare ? 'fault' : 'served', id.codes[row], 'in 12 ms by the order service'].join(
              ' ',
            ),
          ) - 1;
    }
    return { length: BATCH_ROWS, columns: { time, source, id, level, text: withText ? text : undefined } };
  });
}
