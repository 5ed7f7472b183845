import { expect, test } from 'vitest';
import { siteJsonSchema } from '../../plan/json-schema.js';
import { wholeSitePart } from '../../workflows/loop/site.js';
import { positionAfter, suggestions } from './yaml-completion.js';

const schema = siteJsonSchema(wholeSitePart);
const offered = (text) => suggestions(schema, { service: ['shop'] }, positionAfter(text)).map(({ label }) => label);
const grow = 'services:\n  shop: {}\noperations:\n  # When short: add.\n  grow:\n';

test.each([
  ['', 'operations', 'event'],
  [`${grow}    `, 'judgment', 'services'],
  [`${grow}    pattern: `, 'error-recovery', 'event'],
  [`${grow}    event: { `, 'finding', 'actions'],
  [`${grow}    event: { finding: `, 'shortage', 'finding'],
  [`${grow}    event: { finding: [leak, `, 'exhaustion', 'finding'],
  [`${grow}    event: { finding: [leak], service: `, 'shop', 'leak'],
  [`${grow}    event: manual\n    actions:\n      - `, 'turn-on', 'event'],
  [`${grow}    actions:\n    - wait: 1m\n    - drain: { `, 'from', 'drain'],
  [`${grow}    judgment:\n      - when: x\n        actions:\n          - `, 'notify', 'when'],
])('after %j it offers %s and not %s', (text, wanted, unwanted) => {
  expect(offered(text)).toContain(wanted);
  expect(offered(text)).not.toContain(unwanted);
});
