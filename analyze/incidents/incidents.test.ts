import { expect, test } from 'vitest';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { Analyzer } from '../analyzer.js';
import { batchFromRows } from '../cql/index.js';
import { byMeasure } from './steps.js';

const STEP = 60_000;
const START = Date.UTC(2027, 0, 4);
const siteOf = (files = {}) =>
  parseWholeSite({
    root: '.',
    revision: '',
    files: {
      'site.yaml': `
services: { shop: { interval: 1m }, search: { interval: 1m } }
servers: { "web[1-4]": { service: shop }, search1: { service: search } }`,
      ...files,
    },
  });

const calm = { transactions: 50, cpu: 20, memory: 1e9, latency: 0.05 };
const leaking = (step, size = 1) => ({ ...calm, memory: 1e9 * (1 + (size * Math.max(0, step)) / 40) });
const lead = Array.from({ length: 40 }, (_, step) => leaking(step));
const incident = {
  id: 'leak',
  title: 'Cache leak',
  service: 'shop',
  server: 'web1',
  time: START - 86_400_000,
  stepMs: STEP,
  curves: Object.fromEntries(Object.keys(calm).map((name) => [name, lead.map((sample) => sample[name])])),
  noise: byMeasure(() => 0),
  plan: { id: 'p1', operation: 'rolling-restart' },
  marked: 0,
  by: 'admin',
};

/** From minute 40 to 80: web2 leaks, web3 leaks while it slows down, and so does a server of another service. */
function findings({ restoreAt = -1 } = {}) {
  const events = [];
  const outputs = {
    finding: (event) => event.finding.kind === 'resemblance' && events.push(event),
    need() {},
    services() {},
  };
  let analyzer = new Analyzer(siteOf(), outputs);
  analyzer.incidents.setIncidents([incident], START);
  for (let minute = 0; minute < 140; minute++) {
    const [time, step] = [START + minute * STEP, minute < 80 ? minute - 40 : 0];
    const samples = {
      web1: calm,
      web2: leaking(step, 0.8),
      web3: { ...leaking(step), latency: 0.05 * (1 + Math.max(0, step) / 5) },
      web4: { ...calm, memory: 1e9 * (1 - Math.max(0, step) / 80) },
      search1: leaking(step),
    };
    const rows = Object.entries(samples).map(([server, sample]) => ({ time, server, ...sample }));
    analyzer.push('samples', batchFromRows({ time: 'number', server: 'text', ...byMeasure(() => 'number') }, rows));
    analyzer.advance(time + 1000);
    if (minute === restoreAt)
      analyzer = new Analyzer(siteOf(), outputs, { checkpoint: structuredClone(analyzer.checkpoint()) });
  }
  return events;
}

test('only a server of the service that moves alike is named, before the strike, with the plan that helped', () => {
  const events = findings().filter(({ change }) => change !== 'updated');
  expect(events.map(({ change, finding }) => [change, finding.affected])).toEqual([
    ['opened', ['web2']],
    ['closed', ['web2']],
  ]);
  const [{ finding }] = events;
  expect(finding.time).toBeLessThan(START + 70 * STEP);
  expect(finding.evidence).toMatchObject({ closest_server: 'web2', moved: 'memory', plan: 'p1' });
  expect(finding.summary).toContain('The operation rolling-restart helped then.');
});

test('a restart from a checkpoint gives the same findings', () => {
  expect(findings({ restoreAt: 55 })).toEqual(findings());
});
