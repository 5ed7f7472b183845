import { formatDuration, formatNames, formatPercent, formatTime } from '../../knowledge/model/format.js';
import { curveMeasures, type Incident } from '../../knowledge/model/incident.js';
import type { Subject } from '../finding-book.js';
import type { AnalysisModule, ModuleContext } from '../module.js';
import { LEAD_STEPS, LEAST_SIMILARITY, shapeOf, Signature, WINDOW_STEPS, type Match } from './resemblance.js';
import { emptySeries, type Series, type StepMeans } from './steps.js';

/** A finding closes after this many steps in which no server resembles its incident. */
const QUIET_STEPS = 10;
/** Its curves are brought up to date this often. */
const REFRESH_STEPS = 10;

export interface SavedIncidents {
  readonly incidents: readonly Incident[];
  /** By the length of a step, each server's last steps. */
  readonly recent: Map<number, Map<string, Series>>;
  /** By incident, when a server last resembled it. */
  readonly matched: Map<string, number>;
}

const subjectOf = ({ id, service }: Incident): Subject => ({ kind: 'resemblance', service, source: id });
const queryName = (stepMs: number): string => `incident_steps_${stepMs}`;

const stepsQuery = (stepMs: number): string => `REGISTER QUERY ${queryName(stepMs)} RSTREAM (
  SELECT server, ${curveMeasures.map((name) => `AVG(${name}) AS ${name}`).join(', ')}
  FROM samples [RANGE ${stepMs} MILLISECONDS SLIDE ${stepMs} MILLISECONDS] GROUP BY server);`;

/** Holds each server's last minutes against the lead-ups to its service's marked incidents. */
export class IncidentModule implements AnalysisModule<SavedIncidents> {
  private state: SavedIncidents;
  private signatures = new Map<string, Signature>();
  /** The rows of the step that has just ended. */
  private readonly arrived = new Map<number, Map<string, number[]>>();
  private unsubscribe: (() => void)[] = [];

  /** It takes its saved state at once, since its queries must be there when the engine is restored. */
  constructor(
    private readonly context: ModuleContext,
    saved?: SavedIncidents,
  ) {
    this.state = saved ?? { incidents: [], recent: new Map(), matched: new Map() };
  }

  setSite(): void {
    const { engine, statements } = this.context;
    const { incidents, recent } = this.state;
    const steps = new Set(incidents.map(({ stepMs }) => stepMs));
    this.signatures = new Map(incidents.map((incident) => [incident.id, new Signature(incident)]));
    statements.set('incidents', Object.fromEntries(Array.from(steps, (ms) => [queryName(ms), stepsQuery(ms)])));
    for (const stepMs of recent.keys()) if (!steps.has(stepMs)) recent.delete(stepMs);
    for (const stop of this.unsubscribe) stop();
    this.arrived.clear();
    this.unsubscribe = Array.from(steps, (stepMs) => {
      const rows = new Map<string, number[]>();
      this.arrived.set(stepMs, rows);
      if (!recent.has(stepMs)) recent.set(stepMs, new Map());
      return engine.subscribe(queryName(stepMs), ({ row }) => {
        rows.set(
          row.server as string,
          curveMeasures.map((name) => (row[name] as number | null) ?? NaN),
        );
      });
    });
  }

  /** Returns the new incidents' lengths of step. `warm` those, and they are watched for at once. */
  setIncidents(incidents: readonly Incident[], now: number): Set<number> {
    const { book } = this.context;
    const fresh = new Set(incidents.filter(({ id }) => !this.signatures.has(id)).map(({ stepMs }) => stepMs));
    this.state = { ...this.state, incidents };
    this.setSite();
    for (const id of this.state.matched.keys()) if (!this.signatures.has(id)) this.state.matched.delete(id);
    for (const finding of book.all())
      if (finding.kind === 'resemblance' && !this.signatures.has(finding.source!)) book.close(now, finding);
    return fresh;
  }

  warm(steps: StepMeans): void {
    this.state.recent.set(steps.stepMs, steps.means());
  }

  nextDue(now: number): number {
    let due = Infinity;
    for (const stepMs of this.arrived.keys()) due = Math.min(due, (Math.floor(now / stepMs) + 1) * stepMs);
    return due;
  }

  advance(time: number): void {
    for (const stepMs of this.arrived.keys()) if (time % stepMs === 0) this.step(time, stepMs);
  }

  save(): SavedIncidents {
    return this.state;
  }

  restore(): void {}

  private step(time: number, stepMs: number): void {
    const incidents = this.state.incidents.filter((incident) => incident.stepMs === stepMs);
    const services = new Set(incidents.map(({ service }) => service));
    const [arrived, earlier] = [this.arrived.get(stepMs)!, this.state.recent.get(stepMs)!];
    const recent = new Map<string, Series>();
    const matches = new Map(incidents.map((incident) => [incident, [] as (Match & { server: string })[]]));
    for (const { server, service } of this.context.engine.rows<{ server: string; service: string }>('designs')) {
      if (!services.has(service)) continue;
      const series = earlier.get(server) ?? emptySeries(WINDOW_STEPS);
      series.forEach(
        (values, index) => (values.copyWithin(0, 1)[WINDOW_STEPS - 1] = arrived.get(server)?.[index] ?? NaN),
      );
      recent.set(server, series);
      if (!arrived.has(server) || this.context.book.quiet) continue;
      const shape = shapeOf(series);
      for (const [incident, found] of matches) {
        const isItself = server === incident.server && time < incident.time + LEAD_STEPS * stepMs;
        // A replay must not find what was marked only later.
        if (incident.service !== service || isItself || time < incident.marked) continue;
        const match = this.signatures.get(incident.id)!.match(shape);
        if (match.similarity >= LEAST_SIMILARITY) found.push({ ...match, server });
      }
    }
    arrived.clear();
    this.state.recent.set(stepMs, recent);
    for (const [incident, found] of matches) this.report(time, incident, found);
  }

  private report(time: number, incident: Incident, found: (Match & { server: string })[]): void {
    const { book } = this.context;
    const { id, title, stepMs, plan } = incident;
    const { matched } = this.state;
    const [closest] = found.sort((a, b) => b.similarity - a.similarity);
    if (!closest) {
      if (time - (matched.get(id) ?? -Infinity) < QUIET_STEPS * stepMs) return;
      matched.delete(id);
      return book.close(time, subjectOf(incident));
    }
    matched.set(id, time);
    const open = book.get(subjectOf(incident));
    // Servers stay named while the finding lasts, so that one near the threshold does not come and go.
    const affected = [...new Set([...(open?.affected ?? []), ...found.map(({ server }) => server)])].sort();
    const { server, similarity, stepsBefore } = closest;
    const summary = [
      `The last ${formatDuration(WINDOW_STEPS * stepMs)} of ${formatNames(affected)} resemble the lead-up to "${title}"`,
      ` on ${incident.server}, ${formatTime(incident.time).slice(0, 10)} (${formatPercent(similarity)} alike).`,
      plan ? ` The operation ${plan.operation} helped then.` : '',
    ].join('');
    const finding = {
      ...subjectOf(incident),
      began: open?.began ?? time - WINDOW_STEPS * stepMs,
      affected,
      summary,
      evidence: {
        incident: title,
        closest_server: server,
        similarity,
        compared_until: formatTime(time),
        steps_before: stepsBefore,
        moved: this.signatures.get(id)!.moved.join(', '),
        ...(plan && { plan: plan.id, operation: plan.operation }),
      },
    };
    book.raise(time, finding, REFRESH_STEPS * stepMs);
  }
}
