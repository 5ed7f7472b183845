import { serialize } from 'node:v8';
import { parseArgs } from 'node:util';
import { median } from 'simple-statistics';
import { Analyzer } from '../../analyze/analyzer.js';
import { analyzePart } from '../../analyze/site.js';
import { formatTable } from '../../app/cli/output.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { parseSite } from '../../knowledge/site/parse.js';
import { siteSource } from '../../knowledge/site/source.js';
import { cpuSecondsOf } from '../cpu.js';
import { DESIGN, SimulatedFleet, START, type FleetOptions } from './fleet.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '1' }, seed: { type: 'string', default: '1' } },
});
const seed = Number(values.seed);
const ALPHAS = [0.1, 0.025, 0.005];
const WINDOWS = [5, 10, 20, 40, 100, 500];

/** Each setting is a service of its own, and all get the same samples. */
const settings = [
  ...ALPHAS.flatMap((alpha) =>
    WINDOWS.map((window) => `{ method: t-test, direction: above, alpha: ${alpha}, window: ${window} }`),
  ),
  '{}',
];

function analyzerOf(detections: readonly string[], servers: number, opened: Finding[]): Analyzer {
  const design = '{ cpu: { idle: 2%, per_transaction: 0.4% }, memory: { idle: 600 MB, per_transaction: 2.5 MB } }';
  const yaml = [
    'services:',
    ...detections.map((detection, index) => `  s${index}: { design: ${design}, detection: ${detection} }`),
    'servers:',
    ...detections.map((_, index) => `  s${index}-[1-${servers}]: { service: s${index}, memory: 64 GB }`),
  ].join('\n');
  const site = parseSite(siteSource('.', { 'site.yaml': yaml }), analyzePart);
  return new Analyzer(site, {
    finding: ({ change, finding }) => void (change === 'opened' && opened.push(finding)),
    need() {},
    services() {},
  });
}

/** One server's alarms for each setting, in the study's conditions: a steady load and independent noise. */
function alarmsOf(hours: number, options: Partial<FleetOptions>): Finding[][] {
  const opened: Finding[] = [];
  const analyzer = analyzerOf(settings, 1, opened);
  const plain = { load: () => 100, correlation: 0, bias: 0, garbage: 0, bursts: 0, restarts: 0, noise: 0.1 };
  settings.forEach((_, index) => {
    const fleet = new SimulatedFleet({ servers: 1, seed, prefix: `s${index}-`, ...plain, ...options });
    analyzer.push('samples', fleet.next(hours * 360));
  });
  analyzer.advance(START + hours * HOUR_MS);
  const alarms = opened.filter(({ kind }) => kind !== 'shortage' && kind !== 'surplus');
  return settings.map((_, index) => alarms.filter(({ service }) => service === `s${index}`));
}

function print(title: string, cells: readonly (number | string)[]): void {
  const rows = ALPHAS.map((alpha, row) => ({
    alpha,
    ...Object.fromEntries(WINDOWS.map((window, column) => [`w=${window}`, cells[row * WINDOWS.length + column]])),
  }));
  console.log(`${title}\n${formatTable(rows)}default method: ${cells.at(-1)}\n`);
}

/** A service that uses the t-test keeps the other checks, which must not be credited to it. */
const own = (alarms: Finding[], index: number): Finding[] =>
  index === settings.length - 1 ? alarms : alarms.filter(({ kind }) => kind === 'cost-drift');

function study(): void {
  const leak: FleetOptions['fault'] = (sample, _, hours) => void (sample.memory += Math.max(0, hours - 1.5) * 200e6);
  const runs = Array.from({ length: Number(values.runs) }, (_, run) =>
    alarmsOf(2.5, { fault: leak, seed: seed + run }),
  );
  const delayOf = (alarms: Finding[]): number => {
    const first = alarms.find(({ resource, time }) => resource === 'memory' && time > START + 1.5 * HOUR_MS);
    return first ? (first.time - START - 1.5 * HOUR_MS) / 60_000 : 60;
  };
  const delays = settings.map((_, index) => median(runs.map((run) => delayOf(own(run[index]!, index)))).toFixed(1));
  print(`Minutes to find a leak of 200 MB an hour (median of ${runs.length}; 60 is never)`, delays);

  const spikes = [2.5, 3, 1.15].map((factor, index) => ({ factor, at: 1.5 + index / 2 }));
  const spiking: FleetOptions['fault'] = (sample, _, hours) => {
    const factor = spikes.find(({ at }) => hours > at + 1e-6 && hours < at + 5.5 / 360)?.factor ?? 1;
    sample.cpu = DESIGN.cpuIdle + (sample.cpu - DESIGN.cpuIdle) * factor;
  };
  const caught = alarmsOf(3, { fault: spiking, load: () => 70, bias: 0, seed }).map((alarms, index) => {
    const hours = own(alarms, index).flatMap(({ resource, time }) =>
      resource === 'cpu' ? (time - START) / HOUR_MS : [],
    );
    return spikes.map(({ at }) => (hours.some((hour) => hour > at && hour < at + 0.03) ? 'x' : '-')).join('');
  });
  print('CPU spikes of 50 s caught (x): two large, then a small one', caught);
  print(
    'False alarms of one healthy server in 6.5 hours',
    alarmsOf(6.5, {}).map((alarms, index) => own(alarms, index).length),
  );
}

function scale(): void {
  const [servers, steps, unmeasured] = [10_000, 90, 48];
  const analyzer = analyzerOf(['{}'], servers, []);
  const fleet = new SimulatedFleet({ servers, seed, prefix: 's0-' });
  let seconds = 0;
  for (let step = 0; step < steps; step++) {
    const batch = fleet.next();
    const spent = cpuSecondsOf(() => {
      analyzer.push('samples', batch);
      analyzer.advance(fleet.time);
    });
    if (step >= unmeasured) seconds += spent;
  }
  const share = (100 * seconds) / ((steps - unmeasured) * 10);
  const megabytes = serialize(analyzer.checkpoint()).length / 1e6;
  console.log(`${servers} servers at 10 s: ${share.toFixed(2)}% of a core; a checkpoint of ${megabytes.toFixed(0)} MB`);
}

if (positionals[0] !== 'scale') study();
if (positionals[0] !== 'study') scale();
