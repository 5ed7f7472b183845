import { z } from 'zod';
import { LEAD_STEPS, Signature } from '../../../analyze/incidents/resemblance.js';
import { toCurves } from '../../../analyze/incidents/steps.js';
import { formatDuration, formatTime } from '../../../knowledge/model/format.js';
import type { CurveMeasure, Curves, Incident } from '../../../knowledge/model/incident.js';
import { DAY_MS } from '../../../knowledge/model/time.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { positiveDuration } from '../../../knowledge/site/quantities.js';
import { recordAudit } from '../../../knowledge/store/audit.js';
import { exclusively, type Database } from '../../../knowledge/store/database.js';
import { getFinding } from '../../../knowledge/store/findings.js';
import { addIncident, getIncident, listIncidents, removeIncident } from '../../../knowledge/store/incidents.js';
import { idPrefix } from '../fields.js';
import { incidentOf, readSteps } from '../mark-incident.js';
import { defineRoute, timeParameter, type Page } from '../route.js';

export interface IncidentView extends Pick<Incident, 'id' | 'title' | 'service' | 'server' | 'by'> {
  readonly time: string;
  readonly lead: string;
  readonly moved: readonly CurveMeasure[];
  /** The plan that helped, and its operation. */
  readonly plan: string | null;
  readonly operation: string | null;
  readonly marked: string;
}

export interface IncidentDetail extends IncidentView {
  readonly step_ms: number;
  readonly curves: Curves;
}

/** The two curves behind a finding, step beside step. `now` is null for the steps that were still to come. */
export interface Resemblance {
  readonly incident: IncidentDetail;
  readonly server: string;
  /** The present time that lines up with the moment at which the incident struck. */
  readonly end: string;
  readonly now: Curves;
}

const MOST_A_SERVICE = 100;
const LONGEST_LEAD_MS = 2 * DAY_MS;

const viewOf = (incident: Incident): IncidentView => ({
  id: incident.id,
  title: incident.title,
  service: incident.service,
  server: incident.server,
  time: formatTime(incident.time),
  lead: formatDuration(LEAD_STEPS * incident.stepMs),
  moved: new Signature(incident).moved,
  plan: incident.plan?.id ?? null,
  operation: incident.plan?.operation ?? null,
  marked: formatTime(incident.marked),
  by: incident.by,
});

const detailOf = (incident: Incident): IncidentDetail => ({
  ...viewOf(incident),
  step_ms: incident.stepMs,
  curves: incident.curves,
});

async function find(db: Database, id: string): Promise<Incident> {
  const incident = await getIncident(db, id);
  if (!incident) throw new UserError(`There is no incident "${id}"; it may have been forgotten.`, 'missing');
  return incident;
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/incidents',
    role: 'viewer',
    summary: 'The marked incidents, latest first',
    query: z.object({ id_prefix: idPrefix }),
    handle: async ({ context, query }): Promise<Page<IncidentView>> => ({
      items: (await listIncidents(context.db)).filter(({ id }) => id.startsWith(query.id_prefix ?? '')).map(viewOf),
      next: null,
    }),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/incidents',
    role: 'operator',
    summary: 'Mark a past incident, to be told when a server of its service resembles the lead-up',
    body: z.strictObject({
      title: z.string().trim().min(1).max(200),
      server: z.string(),
      service: z.string().optional(),
      time: timeParameter,
      lead: positiveDuration.refine((ms) => ms <= LONGEST_LEAD_MS, 'a lead-up lasts two days at most').prefault('40m'),
      plan: z.string().optional(),
    }),
    async handle({ context, actor, body, response }): Promise<IncidentView> {
      const incident = await incidentOf(context, body, actor.name);
      const { id, title, service, server, time, stepMs } = incident;
      await exclusively(context.db, 'incidents', async (db) => {
        const others = (await listIncidents(db)).filter((other) => other.service === service);
        const twin = others.find((other) => other.server === server && other.time === time && other.stepMs === stepMs);
        if (twin) throw new UserError(`That is marked already, as ${twin.id}; forget it to mark it anew.`, 'conflict');
        if (others.length >= MOST_A_SERVICE)
          throw new UserError(
            `${service} has ${MOST_A_SERVICE} incidents, which is the most; forget one first.`,
            'conflict',
          );
        await addIncident(db, incident);
        const detail = { title, server, time: formatTime(time) };
        await recordAudit(db, { actor: actor.name, action: 'incident.marked', subject: id, detail });
      });
      response.status(201);
      return viewOf(incident);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/incidents/:id',
    role: 'viewer',
    summary: 'One incident, with the curves of its lead-up',
    handle: async ({ context, params }) => detailOf(await find(context.db, params.id)),
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/incidents/:id',
    role: 'operator',
    summary: 'Forget an incident, which closes its finding',
    handle: ({ context, actor, params }) =>
      exclusively(context.db, 'incidents', async (db) => {
        const { id, title } = await find(db, params.id);
        await removeIncident(db, id);
        await recordAudit(db, { actor: actor.name, action: 'incident.forgotten', subject: id, detail: { title } });
      }),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/findings/:id/resemblance',
    role: 'viewer',
    summary: 'The curves that a resemblance finding compared: the incident’s lead-up, and the closest server’s',
    async handle({ context, params }): Promise<Resemblance> {
      const finding = await getFinding(context.db, params.id);
      if (finding?.kind !== 'resemblance')
        throw new UserError(`There is no resemblance finding "${params.id}".`, 'missing');
      const incident = await find(context.db, finding.source!);
      const { closest_server: server, compared_until: until, steps_before: before } = finding.evidence;
      const end = Date.parse(String(until)) + Number(before) * incident.stepMs;
      const now = toCurves(await readSteps(context.history, String(server), end, incident.stepMs, LEAD_STEPS));
      return { incident: detailOf(incident), server: String(server), end: formatTime(end), now };
    },
  }),
];
