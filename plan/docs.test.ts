import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { guardNames } from '../knowledge/model/plan.js';
import { siteKeys, serverKeys, serviceKeys } from '../knowledge/site/schema.js';
import { readScenarios } from '../scenarios/simulator/read-scenarios.js';
import { runScenario } from '../scenarios/simulator/run-scenario.js';
import { siteOf } from './situation.fixture.js';

const page = (name) => readFileSync(new URL(`../docs/${name}.md`, import.meta.url), 'utf8');
const examplesIn = (name) =>
  Object.fromEntries(
    Array.from(page(name).matchAll(/```yaml\n(.*?)```/gs), ([, text], index) => [
      `${index}${text.startsWith('tests') ? '.test' : ''}.yaml`,
      text,
    ]),
  );

test("the site page's examples make a valid site", () => {
  const ics = 'BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART;VALUE=DATE:20270503\nEND:VEVENT\nEND:VCALENDAR';
  expect(siteOf({ ...examplesIn('site'), 'company.ics': ics }).servers.size).toBe(60);
});

test("the operations page's examples are valid, and its scenario passes", async () => {
  const site = siteOf({
    ...examplesIn('operations'),
    'site.yaml': `services: { shop: { design: { transactions_per_server: 200 } }, api: { pool: { driver: kubernetes, deployment: api } } }
servers: { "web[1-6]": { service: shop } }`,
  });
  const [scenario] = readScenarios(site);
  expect(await runScenario(site, scenario)).toEqual([]);
});

test('the sites of the first steps are valid, alone and together', () => {
  const { '0.yaml': site, '1.yaml': leaks } = examplesIn('getting-started');
  expect(Object.keys(siteOf(site).operations)).toEqual(['night', 'morning']);
  const measured = siteOf({ 'site.yaml': site.replace('metrics: none', 'interval: 2s'), 'leaks.yaml': leaks });
  expect(measured.operations['restart-leakers'].pattern).toBe('error-recovery');
});

test('every guard, and every common key of a site, is described', () => {
  expect(guardNames.filter((name) => !page('operations').includes(`\`${name}\``))).toEqual([]);
  expect(
    Object.keys({ ...siteKeys, ...serviceKeys, ...serverKeys }).filter((key) => !page('site').includes(`\`${key}\``)),
  ).toEqual([]);
});
