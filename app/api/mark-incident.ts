import { LEAD_STEPS, leadUpOf, Signature, USUAL_STEPS } from '../../analyze/incidents/resemblance.js';
import { emptySeries, StepMeans, toCurves, type Series } from '../../analyze/incidents/steps.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import type { History } from '../../knowledge/history/history.js';
import { formatDuration, formatTime } from '../../knowledge/model/format.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { Incident } from '../../knowledge/model/incident.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Database } from '../../knowledge/store/database.js';
import { getPlan, listPlans } from '../../knowledge/store/plans.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import type { AppContext } from '../context.js';

export interface Marking {
  readonly title: string;
  readonly server: string;
  /** Needed only for a server that is gone. */
  readonly service?: string;
  readonly time: number;
  readonly lead: number;
  readonly plan?: string;
}

/** A remedy is looked for among the plans made up to this long after the incident. */
const REMEDY_WITHIN_MS = 2 * HOUR_MS;

export async function readSteps(
  history: History,
  server: string,
  end: number,
  stepMs: number,
  count: number,
): Promise<Series> {
  const steps = new StepMeans(end, stepMs, count);
  for await (const batch of history.read({ stream: 'samples', keys: [server], ...steps.span })) steps.add(batch);
  return steps.means().get(server) ?? emptySeries(count);
}

/** The plan that was named; or else the service's nearest in time that succeeded, and was no routine one. */
export async function remedyOf(
  db: Database,
  { plan: id, time, lead }: Marking,
  service: string,
): Promise<Incident['plan']> {
  if (id !== undefined) {
    const named = await getPlan(db, id);
    if (!named) throw new UserError(`There is no plan "${id}"; leave it out, and Headroom looks for one.`);
    return { id, operation: named.plan.operation };
  }
  const plans = await listPlans(db, { service, states: ['succeeded'], from: time - lead, to: time + REMEDY_WITHIN_MS });
  const [nearest] = plans
    .filter(({ plan: { trigger }, status }) => trigger.kind !== 'timer' && status.cleared !== false)
    .filter(({ plan: { trigger } }) => trigger.kind !== 'finding' || trigger.finding.kind !== 'surplus')
    .map(({ plan }) => plan)
    .sort((a, b) => Math.abs(a.createdAt - time) - Math.abs(b.createdAt - time));
  return nearest && { id: nearest.id, operation: nearest.operation };
}

/** Takes the lead-up from history. One with too few samples, or in which nothing moved, is refused. */
export async function incidentOf({ db, history, site }: AppContext, marking: Marking, by: string): Promise<Incident> {
  const { title, server, time } = marking;
  const servers = new Fleet(site(), await readServerStates(db)).all();
  const name = servers.find((each) => each.name === server)?.service ?? marking.service;
  const service = site().services.get(name ?? '');
  if (name === undefined)
    throw new UserError(
      `There is no server "${server}" (for one that is gone, name its service); ${suggest(
        server,
        servers.map((each) => each.name),
      )}`,
    );
  if (!service) throw new UserError(`There is no service "${name}"; ${suggest(name, [...site().services.keys()])}`);
  if (time > Date.now()) throw new UserError(`${formatTime(time)} is in the future; give the time at which it struck.`);

  // Whole intervals, so that each step has as many samples.
  const stepMs = service.interval * Math.max(1, Math.round(marking.lead / LEAD_STEPS / service.interval));
  const { lead, noise } = leadUpOf(await readSteps(history, server, time, stepMs, USUAL_STEPS + LEAD_STEPS));
  const curves = toCurves(lead);
  const span = `the ${formatDuration(LEAD_STEPS * stepMs)} before ${formatTime(time)}`;
  if (new Signature({ curves, noise }).moved.length === 0) {
    const sampled = Math.max(...lead.map((values) => values.filter(Number.isFinite).length));
    throw new UserError(
      sampled < 0.75 * LEAD_STEPS
        ? `History has samples of ${server} for ${sampled} of the ${LEAD_STEPS} steps in ${span}, which is too few; check the time, or backfill them.`
        : `Nothing moved on ${server} in ${span}, so any quiet server would resemble it; give a later time or a longer lead.`,
    );
  }
  const plan = await remedyOf(db, marking, name);
  const marked = Date.now();
  return {
    id: hashId(server, time, marked),
    title,
    service: name,
    server,
    time,
    stepMs,
    curves,
    noise,
    plan,
    marked,
    by,
  };
}
