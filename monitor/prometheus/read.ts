import { DictionaryBuilder } from '../../analyze/cql/batch.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { coresOf, ServerDirectory, withoutPort } from '../metrics/directory.js';
import { boundedClass, type Labels } from '../metrics/labels.js';
import { measuresOf, type Measure } from '../metrics/measures.js';
import { SampleRows, termsOf, type StreamBatch } from '../metrics/sample-rows.js';
import type { MetricsSettings } from '../metrics/settings.js';
import { Tally } from '../metrics/tally.js';
import { mappingOf, type MonitorService, type MonitorSite } from '../site.js';
import { PrometheusClient, type RangeSeries, type Span } from './client.js';
import { promqlOf, whyNoResult } from './promql.js';

const VALUES_PER_QUERY = 200_000;
const MAX_STEPS_PER_QUERY = 1440;

/** Reads one service's samples from its Prometheus. */
export class ServiceQuery {
  readonly tallies: readonly Tally[];
  private readonly measures: readonly Measure[];
  private readonly mapping: MetricsSettings;
  private readonly client: PrometheusClient;
  private readonly classNames = new Set<string>();

  constructor(
    private readonly site: MonitorSite,
    private readonly service: MonitorService,
    private readonly directory: () => ServerDirectory,
    limits?: { timeoutMs?: number; signal?: AbortSignal },
  ) {
    const mapping = mappingOf(service);
    if (!mapping?.prometheus)
      throw new UserError(`${service.name} has no Prometheus; add prometheus: URL under its metrics.`);
    this.mapping = mapping;
    this.client = new PrometheusClient(mapping.prometheus, site.source.root, limits);
    this.measures = measuresOf(service);
    this.tallies = this.measures.map((measure) => new Tally(measure, whyNoResult(measure, mapping.window)));
  }

  /** Over weeks, a point every minute or few is enough, and spares Prometheus. */
  stepFor(lengthMs: number): number {
    const minutes = Math.min(5, Math.ceil(this.directory().sizeOf(this.service.name) / 200) || 1);
    return lengthMs <= HOUR_MS ? this.service.interval : Math.max(this.service.interval, minutes * 60_000);
  }

  /** The first part of a span, small enough for one query. Its times are multiples of the step. */
  firstPart({ from, to, step }: Span): Span {
    const steps = Math.min(
      MAX_STEPS_PER_QUERY,
      Math.ceil(VALUES_PER_QUERY / (this.directory().sizeOf(this.service.name) || 500)),
    );
    const first = Math.ceil(from / step) * step;
    return { from: first, to: Math.min(first + (steps - 1) * step, Math.floor(to / step) * step), step };
  }

  /** The rows in time order. A measure whose query fails is left out, with the reason in its tally. */
  async read(span: Span, { withFormerMembers = false } = {}): Promise<StreamBatch[]> {
    const window = Math.max(this.mapping.window, span.step);
    const answers = await Promise.all(
      this.measures.map(async (measure, index) => {
        const tally = this.tallies[index]!;
        try {
          const results = await Promise.all(
            measure.terms.map((term) => this.client.range(promqlOf(measure, term, window), span)),
          );
          tally.error = undefined;
          return results;
        } catch (error) {
          tally.error = messageOf(error);
          return measure.terms.map(() => []);
        }
      }),
    );
    return this.assemble(span, answers, withFormerMembers ? this.formerMembers(answers[0]?.[0] ?? []) : new Set());
  }

  /** A pool's past members are those that carried its load, provided that the query picks out this service alone. */
  private formerMembers(load: readonly RangeSeries[]): Set<string> {
    const [measure] = this.measures;
    const [term] = measure?.terms ?? [];
    const isNarrowed = term?.expression !== undefined || term?.where.some((where) => Object.keys(where).length > 0);
    if (!this.service.pool || measure?.name !== 'transactions' || !isNarrowed) return new Set();
    const preferred = this.service.pool.driver === 'kubernetes' ? ['pod', 'k8s_pod_name'] : [];
    const labels = [...measure.serverLabels.filter((label) => preferred.includes(label)), ...measure.serverLabels];
    return new Set(
      load.flatMap(({ metric }) => labels.map((label) => metric[label]).find(Boolean) ?? []).map(withoutPort),
    );
  }

  private serverOf(labels: Labels, { serverLabels }: Measure, former: ReadonlySet<string>): string | undefined {
    const present = this.directory().find(this.service.name, labels, serverLabels);
    return (
      present ?? serverLabels.map((label) => withoutPort(labels.get(label) ?? '')).find((name) => former.has(name))
    );
  }

  private assemble(
    { from, to, step }: Span,
    answers: (readonly RangeSeries[])[][],
    former: ReadonlySet<string>,
  ): StreamBatch[] {
    const terms = termsOf(this.measures);
    const steps = Math.round((to - from) / step) + 1;
    const servers = new DictionaryBuilder();
    const grids: { totals: Float64Array; counts: Int32Array; classes: Map<string, Float64Array> }[] = [];
    for (const [index, measure] of this.measures.entries()) {
      const tally = this.tallies[index]!;
      tally.restart();
      for (const [part, term] of measure.terms.entries()) {
        const column = terms.indexOf(term);
        for (const { metric, values } of answers[index]![part]!) {
          const labels = new Map(Object.entries(metric));
          const name = metric.__name__ ?? term.names[0] ?? '';
          const server = this.serverOf(labels, measure, former);
          if (server === undefined) {
            tally.withoutServer(name, labels);
            continue;
          }
          tally.matched(name, labels, server);
          tally.lastSeen = Date.now();
          const size = steps * terms.length;
          const grid = (grids[servers.code(server)] ??= {
            totals: new Float64Array(size),
            counts: new Int32Array(size),
            classes: new Map(),
          });
          const loads = this.classLoads(grid.classes, labels.get(measure.classLabel ?? ''), steps);
          for (const [seconds, text] of values) {
            const at = Math.round((seconds * 1000 - from) / step);
            const value = Number(text);
            if (!Number.isFinite(value)) tally.refused++;
            if (!Number.isFinite(value) || at < 0 || at >= steps) continue;
            grid.totals[at * terms.length + column]! += value;
            grid.counts[at * terms.length + column]!++;
            if (loads) loads[at] = (loads[at] || 0) + value;
          }
        }
      }
    }

    const rows = new SampleRows(this.measures, servers.dictionary, steps * grids.length);
    const cores = servers.dictionary.map((server) => coresOf(this.site, this.service.name, server));
    for (let at = 0; at < steps; at++) {
      for (const [server, { totals, counts, classes }] of grids.entries()) {
        rows.addSample(from + at * step, server, cores[server]!, totals, counts, at * terms.length);
        for (const [name, loads] of classes) rows.addClass(from + at * step, server, name, loads[at]!);
      }
    }
    return rows.batches();
  }

  private classLoads(
    classes: Map<string, Float64Array>,
    written: string | undefined,
    steps: number,
  ): Float64Array | undefined {
    if (!written) return undefined;
    const name = boundedClass(written, this.classNames);
    this.classNames.add(name);
    return classes.getOrInsertComputed(name, () => new Float64Array(steps).fill(NaN));
  }

  /** Throws if any query of the last `read` failed. */
  assertComplete(): void {
    const error = this.tallies.find((tally) => tally.error)?.error;
    if (error) throw new UserError(error, 'unavailable');
  }
}

/** A service's samples and classes in [from, to), in time order, from the Prometheus that its `metrics` name. */
export async function* readPrometheus(
  site: MonitorSite,
  serviceName: string,
  { from, to, step }: { readonly from: number; readonly to: number; readonly step?: number },
): AsyncGenerator<StreamBatch> {
  const service = site.services.get(serviceName);
  if (!service) throw new UserError(`There is no service "${serviceName}".`, 'missing');
  const directory = new ServerDirectory(site);
  const query = new ServiceQuery(site, service, () => directory);
  const whole = { from, to: to - 1, step: step ?? query.stepFor(to - from) };
  let isEmpty = true;
  for (
    let part = query.firstPart(whole);
    part.from <= part.to;
    part = query.firstPart({ ...whole, from: part.to + 1 })
  ) {
    const batches = await query.read(part, { withFormerMembers: true });
    query.assertComplete();
    isEmpty &&= batches.length === 0;
    yield* batches;
  }
  const problem = query.tallies[0]?.report().problem;
  if (isEmpty && problem) throw new UserError(`${serviceName} has no data in that period. ${problem}`, 'missing');
}
