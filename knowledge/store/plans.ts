import type { PlanRecord, PlanStatus, StepProgress } from '../model/plan-record.js';
import type { Plan, PlanState } from '../model/plan.js';
import { inSlices, type Database } from './database.js';

type PlanTables = {
  plans: { id: string; operation: string; finding: string | null; created: number; body: string };
  plan_statuses: { plan: string; state: string; body: string };
  plan_services: { service: string; plan: string };
  step_progress: { plan: string; direction: string; step: number; body: string };
};

const tables = (db: Database) => db.$extendTables<PlanTables>();

export interface PlanFilter {
  /** Hexadecimal digits. */
  readonly idPrefix?: string;
  readonly id?: string;
  readonly states?: readonly PlanState[];
  readonly service?: string;
  readonly operation?: string;
  readonly finding?: string;
  /** Plans created in [from, to). */
  readonly from?: number;
  readonly to?: number;
  /** The id of the last plan of the page before. */
  readonly after?: string;
  readonly limit?: number;
}

/** The services that a plan changes or is about. */
export function servicesOf({ trigger, steps, impact, guards }: Plan): string[] {
  const about = [...impact, ...steps, ...guards, ...(trigger.kind === 'finding' ? [trigger.finding] : [])];
  return [...new Set(about.flatMap(({ service }) => service ?? []))];
}

export async function addPlan(db: Database, { plan, status }: PlanRecord): Promise<void> {
  const { id, operation, trigger, createdAt: created } = plan;
  const finding = trigger.kind === 'finding' ? trigger.finding.id : null;
  await tables(db)
    .insertInto('plans')
    .values({ id, operation, finding, created, body: JSON.stringify(plan) })
    .execute();
  await tables(db)
    .insertInto('plan_statuses')
    .values({ plan: id, state: status.state, body: JSON.stringify(status) })
    .execute();
  for (const slice of inSlices(servicesOf(plan))) {
    await tables(db)
      .insertInto('plan_services')
      .values(slice.map((service) => ({ service, plan: id })))
      .execute();
  }
}

export async function savePlanStatus(db: Database, plan: string, status: PlanStatus): Promise<void> {
  await tables(db)
    .updateTable('plan_statuses')
    .set({ state: status.state, body: JSON.stringify(status) })
    .where('plan', '=', plan)
    .execute();
}

/** Newest first. Plans never change, so those in `known` are not read again. */
export async function listPlans(
  db: Database,
  filter: PlanFilter,
  known?: ReadonlyMap<string, Plan>,
): Promise<PlanRecord[]> {
  const { states, service, from, to, after, limit } = filter;
  let query = tables(db)
    .selectFrom('plans')
    .innerJoin('plan_statuses', 'plan', 'id')
    .select(['id', 'created', 'plan_statuses.body as status'])
    .orderBy('created', 'desc')
    .orderBy('id', 'desc');
  for (const column of ['id', 'operation', 'finding'] as const) {
    if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
  }
  if (filter.idPrefix !== undefined) query = query.where('id', 'like', `${filter.idPrefix}%`);
  if (states) query = query.where('state', 'in', states);
  if (service !== undefined) {
    query = query.where(
      'id',
      'in',
      tables(db).selectFrom('plan_services').select('plan').where('service', '=', service),
    );
  }
  if (from !== undefined) query = query.where('created', '>=', from);
  if (to !== undefined) query = query.where('created', '<', to);
  if (after !== undefined) {
    const last = await tables(db).selectFrom('plans').select('created').where('id', '=', after).executeTakeFirst();
    query = query.where((is) => is(is.refTuple('created', 'id'), '<', is.tuple(last?.created ?? 0, after)));
  }
  const rows = await (limit === undefined ? query : query.limit(limit)).execute();

  // A plan whose transaction was rolled back may have been made again, later, under the same id.
  const unread = rows.filter(({ id, created }) => known?.get(id)?.createdAt !== created).map(({ id }) => id);
  const read = new Map<string, Plan>();
  for (const slice of inSlices(unread)) {
    const bodies = await tables(db).selectFrom('plans').select(['id', 'body']).where('id', 'in', slice).execute();
    for (const { id, body } of bodies) read.set(id, JSON.parse(body));
  }
  return rows.map(({ id, status }) => ({ plan: read.get(id) ?? known!.get(id)!, status: JSON.parse(status) }));
}

export async function getPlan(db: Database, id: string): Promise<PlanRecord | undefined> {
  return (await listPlans(db, { id }))[0];
}

export async function countPlansByState(db: Database): Promise<Map<PlanState, number>> {
  const rows = await tables(db)
    .selectFrom('plan_statuses')
    .select(({ fn }) => ['state', fn.countAll<number>().as('count')])
    .groupBy('state')
    .execute();
  return new Map(rows.map(({ state, count }) => [state as PlanState, count]));
}

export async function saveProgress(db: Database, plan: string, progress: StepProgress): Promise<void> {
  const body = JSON.stringify(progress);
  await tables(db)
    .insertInto('step_progress')
    .values({ plan, direction: progress.direction, step: progress.step, body })
    .onConflict((conflict) => conflict.columns(['plan', 'direction', 'step']).doUpdateSet({ body }))
    .execute();
}

/** Of the steps that have begun, in order; or of just one. */
export async function readProgress(
  db: Database,
  plan: string,
  only?: Pick<StepProgress, 'direction' | 'step'>,
): Promise<StepProgress[]> {
  let query = tables(db).selectFrom('step_progress').select('body').where('plan', '=', plan).orderBy('step');
  if (only) query = query.where('direction', '=', only.direction).where('step', '=', only.step);
  return (await query.execute()).map(({ body }) => JSON.parse(body));
}
