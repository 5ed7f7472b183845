import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { SortedRows, stretchesOf } from './sorted-rows.js';

test('rows come back by time, and those of one time in the order in which they came', async () => {
  await fc.assert(
    fc.property(fc.array(fc.nat(25), { size: 'large' }), (times) => {
      const rows = times.map((at, index) => ({ at, name: `row ${index}` }));
      const sorted = new SortedRows('at', undefined, { run: 10, piece: 3 });
      for (let first = 0; first < rows.length; first += 4)
        sorted.add(batchFromRows({ at: 'number', name: 'text' }, rows.slice(first, first + 4)));
      sorted.seal();
      const given = [...stretchesOf(new Map([['s', sorted]]))].flatMap(({ batches, complete }) => {
        const own = batches.flatMap(([, batch]) => rowsOf(batch));
        expect(own.filter(({ at }) => at > complete)).toEqual([]);
        return own.sort((a, b) => a.at - b.at);
      });
      sorted.close();
      expect(given).toEqual(rows.toSorted((a, b) => a.at - b.at));
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('a temporary folder that cannot be written is named', () => {
  vi.stubEnv('TMPDIR', '/dev/null/tmp');
  onTestFinished(() => void vi.unstubAllEnvs());
  const sorted = new SortedRows('at', undefined, { run: 1, piece: 1 });
  const batch = batchFromRows({ at: 'number' }, [{ at: 1 }]);
  sorted.add(batch);
  expect(() => sorted.add(batch)).toThrow(/in \/dev\/null\/tmp: .*set TMPDIR/);
});
