import { createHash } from 'node:crypto';
import { mappingOf, type MonitorSite } from '../site.js';
import type { ServerDirectory } from './directory.js';
import { boundedClass, labelTest, metricKey, type Labels } from './labels.js';
import { measuresOf, type Measure, type Term } from './measures.js';
import { Coded, type Binding, type Election, type Slot } from './points.js';
import { Tally, type MeasureReport } from './tally.js';

interface Target {
  readonly service: string;
  readonly measure: Measure;
  readonly term: Term;
  readonly test: (labels: Labels) => boolean;
  readonly tally: Tally;
  readonly classes: Set<string>;
}

export const MAX_SERIES = 500_000;
export const MAX_SERIES_PER_SERVER = 10_000;
const LONGEST_SCRAPE_MS = 90_000;
const REPLICA_LABELS = ['prometheus_replica', '__replica__', 'replica'];

/** A series past a limit. Its points are refused, and the sender is told. */
export const OVER_LIMIT = Symbol('over the limit');
export type Match = Binding | undefined | typeof OVER_LIMIT;

/** Decides which terms of which servers a pushed series feeds. Receivers remember its answers until `generation` changes. */
export class SeriesMapper {
  generation = 0;
  /** By metric, and then by service. */
  private targets = new Map<string, Map<string, Target[]>>();
  private serverLabels = new Set<string>();
  private tallies = new Map<string, Tally[]>();
  private servers = new Map<string, { readonly name: Coded; series: number }>();
  private slots = new Map<string, Coded>();
  private elections = new Map<number, Election>();
  private bound = 0;

  constructor(
    site: MonitorSite,
    private directory: ServerDirectory,
  ) {
    this.setSite(site, directory);
  }

  setSite(site: MonitorSite, directory: ServerDirectory): void {
    this.targets = new Map();
    this.tallies = new Map();
    this.serverLabels = new Set();
    for (const service of site.services.values()) {
      if (mappingOf(service)?.prometheus) continue;
      const tallies = measuresOf(service).map((measure) => {
        const tally = new Tally(
          measure,
          `No series named ${measure.terms[0]!.names[0]} has arrived for its servers by remote write or OTLP.`,
        );
        for (const label of measure.serverLabels) this.serverLabels.add(label);
        for (const term of measure.terms) {
          const tests = term.where.map(labelTest);
          const test = (labels: Labels): boolean => tests.every((one) => one(labels));
          const target = { service: service.name, measure, term, test, tally, classes: new Set<string>() };
          for (const key of new Set(term.names.map(metricKey))) {
            const byService = this.targets.get(key) ?? this.targets.set(key, new Map()).get(key)!;
            byService.set(service.name, [...(byService.get(service.name) ?? []), target]);
          }
        }
        return tally;
      });
      this.tallies.set(service.name, tallies);
    }
    this.setDirectory(directory);
  }

  setDirectory(directory: ServerDirectory): void {
    this.directory = directory;
    this.forget();
  }

  /** Makes receivers ask again, which sheds the series that have ended. */
  forget(): void {
    this.generation++;
    this.servers = new Map();
    this.slots = new Map();
    this.elections = new Map([...this.elections].filter(([, { time }]) => time > Date.now() - 300_000));
    this.bound = 0;
    for (const tally of [...this.tallies.values()].flat()) tally.restart(LONGEST_SCRAPE_MS);
  }

  wants(name: string): boolean {
    return this.targets.has(metricKey(name));
  }

  /** `isDelta` is for a counter whose points the receiver turns into rates itself. */
  bind(name: string, labels: Labels, isDelta = false): Match {
    let chain: Binding | undefined;
    for (const { service, measure, term, test, tally, classes } of this.candidates(name, labels)) {
      if (!test(labels)) {
        tally.filteredOut(name, labels);
        continue;
      }
      const found = this.directory.find(service, labels, measure.serverLabels);
      if (found === undefined) {
        tally.withoutServer(name, labels);
        continue;
      }
      const server =
        this.servers.get(found) ?? this.servers.set(found, { name: new Coded(found), series: 0 }).get(found)!;
      if (server.series >= MAX_SERIES_PER_SERVER || this.bound >= MAX_SERIES) {
        const limit =
          this.bound >= MAX_SERIES
            ? `${MAX_SERIES} series match in all`
            : `${MAX_SERIES_PER_SERVER} series match for ${found}`;
        tally.overLimit(`Over ${limit}, and the rest are refused; narrow them with where, or sum them before sending.`);
        return OVER_LIMIT;
      }
      server.series++;
      this.bound++;
      tally.matched(name, labels, found);

      const written = measure.classLabel && labels.get(measure.classLabel);
      const requestClass = written ? boundedClass(written.slice(0, 200), classes) : undefined;
      if (requestClass) classes.add(requestClass);
      const text = JSON.stringify([
        service,
        term.id,
        term.isRate && !isDelta ? 'counter' : 'level',
        requestClass,
      ] satisfies Slot);
      const slot = this.slots.get(text) ?? this.slots.set(text, new Coded(text)).get(text)!;
      const series = identify(`${found} ${text}`, labels);
      const replica = REPLICA_LABELS.map((label) => labels.get(label) ?? '').join('');
      if (replica && !this.elections.has(series)) this.elections.set(series, { replica, time: 0 });
      chain = { series, server: server.name, slot, tally, replica, election: this.elections.get(series), next: chain };
    }
    return chain;
  }

  /** A series that names no server is shown only to the measures that still need a reason for having no data. */
  private candidates(name: string, labels: Labels): Target[] {
    const byService = this.targets.get(metricKey(name)) ?? new Map<string, Target[]>();
    const services = this.directory.servicesNamedIn(labels, this.serverLabels);
    const found: Target[] = [];
    for (const service of services.size > 0 ? services : byService.keys()) {
      for (const target of byService.get(service) ?? [])
        if (services.size > 0 || target.tally.needsReason) found.push(target);
    }
    return found;
  }

  reports(service: string): MeasureReport[] {
    return (this.tallies.get(service) ?? []).map((tally) => tally.report());
  }
}

/** 53 bits of a hash, the same on every node and from every replica. */
function identify(slot: string, labels: Labels): number {
  const own = [...labels]
    .filter(([label]) => !REPLICA_LABELS.includes(label))
    .map(([label, value]) => `${label}\0${value}`);
  const digest = createHash('sha256')
    .update(`${slot}\0${own.sort().join('\0')}`)
    .digest();
  return digest.readUIntBE(0, 6) * 32 + (digest[6]! >> 3);
}
