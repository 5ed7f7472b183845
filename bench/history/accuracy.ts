import { Analyzer } from '../../analyze/analyzer.js';
import { LEAD_STEPS, leadUpOf, Signature, USUAL_STEPS } from '../../analyze/incidents/resemblance.js';
import { StepMeans, toCurves } from '../../analyze/incidents/steps.js';
import type { FindingEvent } from '../../knowledge/model/finding.js';
import type { Incident } from '../../knowledge/model/incident.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { dailyLoad, Noise, SimulatedFleet, START } from '../diagnosis/fleet.js';
import type { Fault } from './faults.js';

const STEP_MS = 60_000;
const SAMPLES_A_STEP = 6;
const FAULT_HOURS = 0.5;
const REPEATS = 8;
const HEALTHY = 40;

type Faults = readonly (readonly [string, Fault])[];

export function shopAnalyzer(
  servers: number,
  incidents: readonly Incident[],
  finding: (event: FindingEvent) => void,
): Analyzer {
  const files = {
    'site.yaml': `services: { shop: { interval: 10s } }\nservers: { "web[1-${servers}]": { service: shop } }`,
  };
  const analyzer = new Analyzer(parseWholeSite({ root: '.', revision: '', files }), {
    finding,
    need() {},
    services() {},
  });
  analyzer.incidents.setIncidents(incidents, START);
  return analyzer;
}

/** One server's lead-up to a fault that strikes at an hour of the day; none if marking would refuse it. */
export function markedIncident(title: string, fault: Fault, hour: number, seed: number): Incident[] {
  const steps = USUAL_STEPS + LEAD_STEPS;
  const strikes = steps / 60;
  const fleet = new SimulatedFleet({
    servers: 1,
    seed,
    prefix: 'old',
    load: (hours) => dailyLoad(hours - strikes + hour),
    fault: (sample, _, hours) =>
      void (hours > strikes - FAULT_HOURS && fault(sample, 1 + (hours - strikes) / FAULT_HOURS, 1)),
  });
  const samples = fleet.next(steps * SAMPLES_A_STEP);
  const { lead, noise } = leadUpOf(new StepMeans(fleet.time, STEP_MS, steps).add(samples).means().get('old1')!);
  const incident = {
    id: title,
    title,
    service: 'shop',
    server: 'old1',
    time: 0,
    stepMs: STEP_MS,
    curves: toCurves(lead),
    noise,
    marked: 0,
    by: '',
  };
  return new Signature(incident).moved.length > 0 ? [incident] : [];
}

/** For each incident, when each server was first said to resemble it. */
function watch(
  fleet: SimulatedFleet,
  incidents: readonly Incident[],
  minutes: number,
): Map<string, Map<string, number>> {
  const named = new Map(incidents.map(({ id }) => [id, new Map<string, number>()]));
  const analyzer = shopAnalyzer(fleet.names.length, incidents, ({ finding: { kind, source, affected, time } }) => {
    if (kind === 'resemblance')
      for (const server of affected!) if (!named.get(source!)!.has(server)) named.get(source!)!.set(server, time);
  });
  for (let minute = 0; minute < minutes; minute++) {
    analyzer.push('samples', fleet.next(SAMPLES_A_STEP));
    analyzer.advance(fleet.time);
  }
  return named;
}

/**
 * Each trial marks one case of each fault, and then watches a fleet at another hour, in which other servers repeat
 * the faults at 0.7 to 1.4 times the size and 0.8 to 1.25 times the length. Only a finding before the strike counts.
 */
export function accuracy(faults: Faults, trials: number, firstSeed: number): object[] {
  const scores = new Map(
    faults.map(([name]) => [name, { refused: 0, warnings: [] as number[], otherFault: 0, healthy: 0 }]),
  );
  for (let seed = firstSeed; seed < firstSeed + trials; seed++) {
    const random = new Noise(seed);
    const incidents = faults.flatMap(([name, fault], index) =>
      markedIncident(name, fault, random.uniform(0, 24), 100 * seed + index),
    );
    const cases = faults.flatMap(([name, fault]) =>
      Array.from({ length: REPEATS }, () => ({
        name,
        fault,
        size: random.uniform(0.7, 1.4),
        length: FAULT_HOURS * random.uniform(0.8, 1.25),
      })),
    );
    const [hour, strikes] = [random.uniform(0, 24), 1.5];
    const fleet = new SimulatedFleet({
      servers: cases.length + HEALTHY,
      seed,
      load: (hours) => dailyLoad(hours + hour),
      fault(sample, server, hours) {
        const own = cases[server];
        if (own && hours > strikes - own.length) own.fault(sample, 1 + (hours - strikes) / own.length, own.size);
      },
    });
    const named = watch(fleet, incidents, 60 * strikes);
    for (const [name, score] of scores) {
      if (!named.has(name)) score.refused++;
      for (const [server, time] of named.get(name) ?? []) {
        const own = cases[fleet.names.indexOf(server)];
        if (own?.name === name) score.warnings.push((fleet.time - time) / 60_000);
        else score[own ? 'otherFault' : 'healthy']++;
      }
    }
  }
  const all = [...scores.values()].reduce((a, b) => ({
    refused: a.refused + b.refused,
    warnings: [...a.warnings, ...b.warnings],
    otherFault: a.otherFault + b.otherFault,
    healthy: a.healthy + b.healthy,
  }));
  return [...scores, ['all', all] as const].map(([fault, { refused, warnings, otherFault, healthy }]) => {
    const repeats = trials * REPEATS * (fault === 'all' ? faults.length : 1);
    return {
      fault,
      repeats,
      marks_refused: refused,
      recall: Number((warnings.length / repeats).toFixed(3)),
      precision: Number((warnings.length / (warnings.length + otherFault + healthy)).toFixed(3)),
      other_fault: otherFault,
      healthy,
      median_warning_min: warnings.sort((a, b) => a - b)[warnings.length >> 1],
    };
  });
}

/** A whole day of healthy servers, with their bursts, restarts and collectors. */
export function falseAlarms(faults: Faults, servers: number, seed: number): object[] {
  const random = new Noise(seed);
  const incidents = faults.flatMap(([name, fault], index) =>
    markedIncident(name, fault, random.uniform(0, 24), 100 * seed + index),
  );
  const named = watch(new SimulatedFleet({ servers, seed }), incidents, 1440);
  return Array.from(named, ([incident, { size }]) => ({ incident, healthy_server_days: servers, servers_named: size }));
}
