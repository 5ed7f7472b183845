import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { siteFrom } from '../../../testing/site.js';
import { siteYaml } from './site-yaml.js';

const shop = (name, more) => ({ name, service: 'shop', labels: {}, ...more });

test('neighbours that are alike share a range', () => {
  const servers = ['web09', 'web10', 'web08', 'web12', 'db9.x', 'db10.x'].map((name) =>
    shop(name, { memory: 2 ** 36 }),
  );
  expect(siteYaml(servers).split('servers:\n')[1]).toBe(
    ['"db[9-10].x"', '"web[08-10]"', 'web12'].map((name) => `  ${name}: { service: shop, memory: 64 GiB }\n`).join(''),
  );
});

test('whatever is imported loads as the same servers', async () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary', minLength: 1 }),
    fc.constantFrom('null', 'NULL', '~', '010', 'a: b', '#', '- x', '*a', '<<'),
  );
  const server = fc.record({
    name: fc.stringMatching(/^(web|null|0)0?[0-9]{0,2}(\.x)?$/),
    service: fc.constantFrom('shop', 'null', 'a:b'),
    memory: fc.constantFrom(undefined, 4096e6, 123_456_789),
    labels: fc.oneof(fc.constant({}), fc.record({ rack: text })),
  });
  await fc.assert(
    fc.property(
      fc.uniqueArray(server, { minLength: 1, maxLength: 60, selector: ({ name }) => name, size: 'max' }),
      (servers) => {
        const site = siteFrom(siteYaml(servers));
        expect(site.servers.size).toBe(servers.length);
        for (const { name, service, memory, labels } of servers) {
          const loaded = site.servers.get(name);
          expect([loaded.service, loaded.memory, loaded.labels]).toEqual([service, memory, labels]);
        }
      },
    ),
    { numRuns: 50 },
  );
});

test('names that a site cannot hold, and twins that differ, are refused', () => {
  expect(() => siteYaml([shop('web[1-9]'), shop('a b')])).toThrow('correct "web[1-9]" and "a b"');
  expect(() => siteYaml([shop('a'), shop('a', { cores: 2 })])).toThrow('a is listed twice');
  expect(() => siteYaml([shop('a'), shop('b', { service: 'Shop' })])).toThrow('look like one name');
  expect(() => siteYaml([])).toThrow('no server to import');
});
