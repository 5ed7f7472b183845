import { rowsOf } from '../../../analyze/cql/batch.js';
import { formatTime } from '../../../knowledge/model/format.js';
import { listFindings } from '../../../knowledge/store/findings.js';
import { listPlans } from '../../../knowledge/store/plans.js';
import type { AppContext } from '../../context.js';

export interface SeriesMark {
  readonly type: 'finding' | 'plan' | 'deploy';
  readonly id?: string;
  readonly time: string;
  /** When it ended; for what is still going on, the end of the range. */
  readonly until?: string;
  readonly text: string;
}

const MOST_OF_EACH = 100;

/** The latest findings, plans and deploys of a service, or those that concern one of its servers. Newest first. */
export async function marksOf(
  { db, history }: Pick<AppContext, 'db' | 'history'>,
  { service, server, from, to }: { service: string; server?: string; from: number; to: number },
): Promise<SeriesMark[]> {
  const filter = { service, from, to, limit: MOST_OF_EACH };
  const [findings, plans, deploys] = await Promise.all([
    listFindings(db, filter),
    listPlans(db, filter),
    history.readAll({ stream: 'deploys', keys: [service], from, to }),
  ]);
  const concerns = (servers: readonly string[] = []): boolean =>
    server === undefined || servers.length === 0 || servers.includes(server);
  const marks: SeriesMark[] = [
    ...findings
      .filter(({ affected }) => concerns(affected))
      .map(({ id, opened, closed, summary }) => ({
        type: 'finding' as const,
        id,
        time: formatTime(opened),
        until: formatTime(closed ?? to),
        text: closed === undefined ? summary : `Closed: ${summary}`,
      })),
    ...plans
      .filter(({ plan }) => concerns(plan.steps.flatMap(({ servers }) => servers)))
      .map(({ plan, status }) => ({
        type: 'plan' as const,
        id: plan.id,
        time: formatTime(status.startedAt ?? plan.createdAt),
        until: status.startedAt === undefined ? undefined : formatTime(status.endedAt ?? to),
        text: `${plan.summary.replace(/\.$/, '')} (${status.state.replace('-', ' ')})`,
      })),
    ...rowsOf(deploys)
      .slice(-MOST_OF_EACH)
      .map(({ time, version, note }) => ({
        type: 'deploy' as const,
        time: formatTime(Number(time)),
        text: [version, note].filter(Boolean).join(': ') || 'A deploy',
      })),
  ];
  return marks.sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
}
