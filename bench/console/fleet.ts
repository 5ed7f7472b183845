import type { Row } from '../../analyze/cql/batch.js';
import { healthySample } from '../healthy-fleet.js';

export const CAPACITY = 200;

export interface MadeService {
  readonly name: string;
  readonly servers: readonly string[];
  sample: typeof healthySample;
}

/** A fifth of the servers are one service's, and the rest are shared out evenly. */
export function madeServices(servers: number, services: number): MadeService[] {
  const each = Math.floor((servers * 0.8) / (services - 1));
  return Array.from({ length: services }, (_, index) => {
    const name = `service${String(index).padStart(3, '0')}`;
    const length = index === 0 ? servers - each * (services - 1) : each;
    return {
      name,
      servers: Array.from({ length }, (_, server) => `${name}-${server + 1}`),
      sample: healthySample,
    };
  });
}

export function siteText(services: readonly MadeService[]): string {
  // Every fifth service is short of servers at any hour, so that there are findings and plans to show.
  const design = (index: number): string =>
    `{ transactions_per_server: ${index % 5 === 0 ? CAPACITY / 4 : CAPACITY}, cpu: { idle: 2%, per_transaction: 0.4% }, memory: { idle: 600 MB, per_transaction: 2.5 MB } }`;
  return [
    'services:',
    ...services.map(
      ({ name }, index) =>
        `  ${name}: { design: ${design(index)}, depends_on: [${index % 10 === 1 ? services[0]!.name : ''}] }`,
    ),
    'servers:',
    ...services.map(
      ({ name, servers }) =>
        `  ${name}-[1-${servers.length}]: { service: ${name}, memory: 4 GB, watts: { off: 8, idle: 120, full: 310 } }`,
    ),
    'operations:',
    '  tell:',
    '    event: { finding: shortage }',
    '    actions: [{ notify: { to: operators, text: "{finding.summary}" } }]',
    '  morning:',
    '    event: { every: day, at: 06:00 }',
    '    actions: [{ notify: { to: operators, text: Good morning. } }]',
    '',
  ].join('\n');
}

export const samplesAt = (services: readonly MadeService[], time: number): Row[] =>
  services.flatMap((service) => service.servers.map((server) => ({ time, server, ...service.sample(time) })));
