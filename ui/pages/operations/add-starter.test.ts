import { describe, expect, test } from 'vitest';
import { siteSource } from '../../../knowledge/site/source.js';
import { starters } from '../../../plan/starters.js';
import { parseWholeSite } from '../../../workflows/loop/site.js';
import { addStarter } from './add-starter.js';

const fleet = 'services:\n  shop: {}\nservers:\n  web[1-4]: { service: shop }\n';
const siteWith = (text) => parseWholeSite(siteSource('.', { 'site.yaml': fleet, 'more.yaml': text }));
const own = 'own: { event: manual, actions: [{ wait: 1m }] }';

describe.each(starters(siteWith('')))('the $pattern starter', ({ pattern, yaml }) => {
  test.each([
    ['an empty file', '', 0],
    ['a file with no operations', '# Keep me.\nmode: shadow', 0],
    ['an empty mapping', 'operations: {}\nmode: shadow\n', 0],
    ['operations indented by four', `operations: # Keep me.\n    ${own}\nmode: shadow\n`, 1],
  ])('can be added twice to %s', (_, text, before) => {
    const twice = addStarter(addStarter(text, yaml).text, yaml).text;
    const operations = Object.entries(siteWith(twice).operations).filter(([name]) => name !== 'own');
    expect(Object.keys(siteWith(twice).operations)).toHaveLength(before + operations.length);
    expect(operations.filter(([, operation]) => operation.pattern === pattern).length).toBeGreaterThanOrEqual(2);
    expect(twice.includes('# Keep me.')).toBe(text.includes('# Keep me.'));
  });
});
