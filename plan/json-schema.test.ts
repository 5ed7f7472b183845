import { readdirSync } from 'node:fs';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readSiteSource } from '../knowledge/site/source.js';
import { exampleSite } from '../testing/files.js';
import { wholeSitePart } from '../workflows/loop/site.js';
import { siteJsonSchema } from './json-schema.js';

const validate = new Ajv({ strict: false, allowUnionTypes: true }).compile(siteJsonSchema(wholeSitePart));
const files = readdirSync(exampleSite('.')).flatMap((name) =>
  Object.entries(readSiteSource(exampleSite(name)).files)
    .filter(([file]) => /(?<!\.test)\.yaml$/.test(file))
    .map(([file, text]) => [`${name}/${file}`, text]),
);

test.each(files)("an editor's validator accepts %s", (_, text) => {
  validate(parse(text));
  expect(validate.errors).toBeNull();
});

test('it accepts an entry that only adds to another', () => {
  expect(validate(parse('servers: { web1: { power: { user: root } } }'))).toBe(true);
});

test.each([
  'services: { shop: { min_server: 2 } }',
  'servers: { web1: { sevrice: shop } }',
  'operations: { a: { event: { finding: shortge }, actions: [{ wait: 1m }] } }',
  'operations: { a: { event: manual, actions: [{ turn-of: web1 }] } }',
  'operations: { a: { event: manual, actions: [{ rolling: web1, as: b, actions: [{ run: { shh: [ls] } }] }] } }',
])('it refuses %s', (text) => {
  expect(validate(parse(text))).toBe(false);
});
