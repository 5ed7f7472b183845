import type { ServerChange } from '../../knowledge/model/controls.js';
import type { PoolState, ServerState } from '../../knowledge/model/server-state.js';
import { countReversal, REVERSAL_WINDOW_MS } from './breaker.js';
import type { Desk, WholeService } from './loop.js';

const isUp = ({ power }: ServerState): boolean => power === 'on' || power === 'starting';

/** A server that leaves a balancer may only have failed a health check, so that is not counted. */
function reversalOf(change: ServerChange, before: ServerState, after: ServerState): string | undefined {
  const wasStarted = change.action === 'turn-on' || change.action === 'join';
  if (change.action === 'turn-off' && before.power === 'off' && isUp(after)) return `turned ${after.name} on again`;
  if (wasStarted && before.power === 'on' && after.power !== 'unknown' && !isUp(after))
    return `turned ${after.name} off again`;
  if (change.action === 'drain' && before.traffic === 'drained' && after.traffic === 'joined')
    return `joined ${after.name} again`;
  return undefined;
}

/** Compares what was just observed with what plans did a moment ago. */
export async function noticeReversals(
  desk: Desk,
  service: WholeService,
  observed: readonly ServerState[],
  pool: { readonly before: PoolState; readonly after: PoolState } | undefined,
): Promise<void> {
  const { changes, states } = desk.cms;
  const first = changes.findLastIndex(({ time }) => time <= desk.now - REVERSAL_WINDOW_MS) + 1;
  const recent = changes.slice(first).filter((change) => change.service === service.name);
  if (recent.length === 0) return;
  const latest = new Map(recent.map((change) => [change.server, change]));
  // A pool's members come and go by themselves; its size is what a rival sets.
  for (const after of service.pool ? [] : observed) {
    const [change, before] = [latest.get(after.name), states.get(after.name)];
    const what = change && before && !change.failed && !after.maintenance && reversalOf(change, before, after);
    if (what) await countReversal(desk, service.name, change.plan, what);
  }

  const sizing = recent.findLast(({ action }) => action === 'provision' || action === 'deprovision');
  if (!pool || !sizing || sizing.failed || service.pool?.manage === 'floor') return;
  const moved = Math.sign(pool.after.desired - pool.before.desired);
  const running = (await desk.records.openPlans()).filter(({ status }) => status.startedAt !== undefined);
  const isOurs = running.some(({ plan }) => plan.impact.some((impact) => impact.service === service.name));
  if (!isOurs && moved === (sizing.action === 'provision' ? -1 : 1)) {
    await countReversal(desk, service.name, sizing.plan, `set the pool's size back to ${pool.after.desired}`);
  }
}
