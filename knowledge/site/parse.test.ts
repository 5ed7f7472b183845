import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { parseSite } from './parse.js';
import { parseBytes, parseDuration } from './quantities.js';
import { secret } from './secret.js';
import { siteSource } from './source.js';

const power = z.discriminatedUnion('driver', [
  z.strictObject({ driver: z.literal('bmc'), url: z.string(), password: secret.optional() }),
  z.strictObject({ driver: z.literal('shell'), command: z.array(z.string()) }),
]);
const load = (files) => parseSite(siteSource(process.cwd(), files), { server: { power: power.optional() } });
const faults = (text) => {
  try {
    load(typeof text === 'string' ? { 'site.yaml': text } : text);
  } catch (error) {
    return error.message.split('\n');
  }
  return [];
};
const shop = 'services:\n  shop: {}\n';

describe('quantities', () => {
  test.each([
    ['90s', 90_000],
    ['1h30m', 5_400_000],
    ['5 minutes', 300_000],
    ['0', 0],
    ['5', undefined],
    ['1M', undefined],
  ])('the duration %s is %s ms', (text, ms) => expect(parseDuration(text)).toBe(ms));
  test.each([
    ['2.5 MB', 2.5e6],
    ['4GiB', 2 ** 32],
    ['12', undefined],
  ])('the size %s is %s bytes', (text, size) => expect(parseBytes(text)).toBe(size));
});

test('entries merge, the narrower range winning, and scalars keep their text', () => {
  const site = load({
    'a.yaml': `${shop}servers:\n  web2: { boot: 1m, labels: { rack: 010, lamp: on } }`,
    'b.yml': 'servers:\n  web[1-10]: { service: shop, boot: 5m, labels: { rack: a, row: 22:00 } }',
  });
  expect([...site.servers.keys()].slice(-2)).toEqual(['web9', 'web10']);
  expect(site.servers.get('web2')).toMatchObject({ boot: 60_000, labels: { rack: '010', lamp: 'on', row: '22:00' } });
  expect(site.servers.get('web3').boot).toBe(300_000);
  expect(site.services.get('shop')).toMatchObject({ mode: 'shadow', interval: 10_000, reserve: { servers: 1 } });
});

test('a label called env is no secret, and merges like any other', () => {
  const servers = 'servers:\n  w[1-2]: { service: shop, labels: { rack: a } }\n  w1: { labels: { env: prod } }';
  expect(load({ 'a.yaml': shop + servers }).servers.get('w1').labels).toEqual({ rack: 'a', env: 'prod' });
});

test('a narrower entry with another driver replaces the settings of the wider', () => {
  const servers =
    'servers:\n  w[1-2]: { service: shop, power: { driver: bmc, url: x } }\n  w1: { power: { driver: shell, command: [on] } }';
  expect(load({ 'a.yaml': shop + servers }).servers.get('w1').power).toEqual({ driver: 'shell', command: ['on'] });
});

test.each([
  ['services:\n  shop:\n    min_server: 2', 'site.yaml:3:5: unknown key "min_server"; did you mean "min_servers"?'],
  [
    'services:\n  shop: { interval: 10 }',
    'site.yaml:2:11: "10" is not a duration above zero; write it like 30s, 5m, 2h or 7d',
  ],
  ['services:\n  shop: { reserve: { shre: 5% } }', 'site.yaml:2:22: unknown key "shre"; did you mean "share"?'],
  ['mode: live\nmode: shadow', 'site.yaml:2:1: "mode" is written twice; keep one of the two'],
  ['operations:\n  stop: { count: }', 'site.yaml:2:11: "count" has no value; give one, or remove it'],
  ['mode: lve', 'site.yaml:1:1: "lve" is not allowed here; did you mean "live"?'],
  [`${shop}servers:\n  w[1-99]: { service: shp }`, 'site.yaml:4:14: there is no service "shp"; did you mean "shop"?'],
  [`${shop}servers:\n  w1: { boot: 1m }`, 'site.yaml:4:3: "service" is missing; add it'],
  [
    `${shop}servers:\n  w1: { service: shop, power: { driver: bcm } }`,
    'site.yaml:4:33: there is no driver "bcm"; did you mean "bmc"?',
  ],
  [
    `${shop}servers:\n  w[9-1]: { service: shop }`,
    'site.yaml:4:3: the range "w[9-1]" runs backwards; write it like web[01-40]',
  ],
  [
    `${shop}servers:\n  w[1-999999999]: { service: shop }`,
    'site.yaml:4:3: "w[1-999999999]" takes the site past 1000000 servers; check the range',
  ],
  ['services:\n  a: { depends_on: a }', 'site.yaml:2:8: a -> a is a cycle; remove one dependency'],
])('%j is reported with its place and the way out', (text, fault) => expect(faults(text)).toContain(fault));

test('a password written in the site is refused without being repeated', () => {
  expect(faults(`${shop}servers:\n  w1: { service: shop, power: { driver: bmc, url: x, password: hunter2 } }`)).toEqual(
    ['site.yaml:4:54: a secret is not written in the site; write { env: NAME } or { file: PATH }'],
  );
});

test('a section with nothing under it is harmless', () => {
  expect([...load({ 'a.yaml': 'calendars:\nservices:\n  shop:\n  api:\n    design:\n' }).services.keys()]).toEqual([
    'api',
    'shop',
  ]);
});

test.each([
  'services:\r  shop:\r    min_servers: 3\r',
  'services:\n\u00a0\u00a0shop:\n \u00a0 \u00a0min_servers:\u00a03\n',
])('%j reads like a clean file', (text) => {
  expect(load({ 'a.yaml': text }).services.get('shop').min_servers).toBe(3);
});

test('the order of files never decides a value', () => {
  expect(faults({ 'a.yaml': 'mode: live', 'b.yaml': 'mode: shadow' })).toEqual([
    'b.yaml:1:1: mode is also set at a.yaml:1; keep one of the two',
  ]);
  expect(
    faults(`${shop}servers:\n  w[1-2]: { service: shop, boot: 1m }\n  w[2-3]: { service: shop, boot: 2m }`)[0],
  ).toContain('equally narrow and disagree about w2');
});

test('an address and aliases may be written once for a range', () => {
  const entry =
    '{ service: shop, labels: { zone: a }, address: "{server}.{labels.zone}.example.com", aliases: "{server}-old" }';
  expect(load({ 'a.yaml': `${shop}servers:\n  w[1-2]: ${entry}` }).servers.get('w2')).toMatchObject({
    address: 'w2.a.example.com',
    aliases: ['w2-old'],
  });
});

test('a large file that has been read before still has its faults placed, and its edits seen', () => {
  const listing = (last) => `${'# a long comment\n'.repeat(7000)}servers:\n  w1: { service: ${last} }`;
  expect(load({ 'a.yaml': shop, 'b.yaml': listing('shop') }).servers.size).toBe(1);
  expect(() => load({ 'a.yaml': 'services: { cart: {} }', 'b.yaml': listing('shop') })).toThrow(
    'b.yaml:7002:9: there is no service "shop"',
  );
  expect(() => load({ 'a.yaml': shop, 'b.yaml': listing('cart') })).toThrow('no service "cart"');
});
