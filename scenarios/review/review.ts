import { formatNames, formatTime } from '../../knowledge/model/format.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { demandByMinute } from '../backtest/demand.js';
import { capacityPerServerOf, type LoadSource } from '../backtest/load-source.js';
import { serviceOf } from '../backtest/trial.js';
import { reviewService, type ReviewWhatIf, type ServiceReview } from './service-review.js';

export interface CapacityReview {
  readonly from: string;
  readonly to: string;
  readonly currency: string | null;
  readonly what_if: {
    readonly growth: number | null;
    readonly cost_change: number | null;
    readonly lose: string | null;
  };
  /** Those that run out first come first. */
  readonly services: readonly ServiceReview[];
  /** Services that have no load recorded. */
  readonly without_load: readonly string[];
}

function checkLabel(site: WholeSite, label: string): void {
  const labels = [...new Set([...site.servers.values()].flatMap(({ labels }) => Object.keys(labels)))];
  if (!labels.includes(label)) throw new UserError(`No server has the label "${label}"; ${suggest(label, labels)}`);
}

export async function reviewCapacity(
  site: WholeSite,
  source: LoadSource,
  whatIf: ReviewWhatIf,
  only?: string,
): Promise<CapacityReview> {
  if (whatIf.lose !== undefined) checkLabel(site, whatIf.lose);
  const chosen = only === undefined ? [...site.services.values()] : [serviceOf(site, only)];
  const services: ServiceReview[] = [];
  const withoutLoad: string[] = [];
  let [from, to] = [Infinity, -Infinity];
  for (const service of chosen) {
    const rows = await source.read(service, 60 * MINUTE_MS);
    if (!Array.prototype.some.call(rows.loads, (load) => load >= 0)) {
      withoutLoad.push(service.name);
      continue;
    }
    const demand = demandByMinute(rows, source.name);
    [from, to] = [Math.min(from, demand.start), Math.max(to, demand.start + demand.loads.length * MINUTE_MS)];
    services.push(reviewService(site, service, demand, capacityPerServerOf(site, service, rows), whatIf));
  }
  if (services.length === 0) {
    throw new UserError(
      `There is no load of ${formatNames(withoutLoad)} in ${source.name}; check the times.`,
      'missing',
    );
  }
  const urgency = ({ runs_out_earliest }: ServiceReview): number => Date.parse(runs_out_earliest ?? '9999-01-01');
  return {
    from: formatTime(from),
    to: formatTime(to),
    currency: site.energy.currency ?? null,
    what_if: { growth: whatIf.growth ?? null, cost_change: whatIf.costChange ?? null, lose: whatIf.lose ?? null },
    services: services.sort((a, b) => urgency(a) - urgency(b)),
    without_load: withoutLoad,
  };
}
