import type { Activity, OpenPlan } from '../../knowledge/model/controls.js';
import type { Situation } from '../situation.js';

const startOf = ({ startedAt = 0, notBefore }: OpenPlan): number => Math.max(startedAt, notBefore);

/** Of two that began in the same instant, one may already have acted while the other was not yet running. */
function isAhead({ changes }: Activity, plan: OpenPlan, other: OpenPlan): boolean {
  if (plan === other || startOf(plan) !== startOf(other)) return startOf(plan) < startOf(other);
  const first = changes.find((change) => change.plan === plan.id || change.plan === other.id);
  return first ? first.plan === plan.id : plan.id < other.id;
}

/** What the plans that run ahead of one plan are doing to one service. A plan not yet running comes after them all. */
export class Rivals {
  readonly adds = new Set<string>();
  readonly removes = new Set<string>();
  readonly #writers = new Map<string, OpenPlan>();
  /** A plan that is adding capacity. */
  readonly growing: OpenPlan | undefined;
  /** How many servers will serve once the pool members now being made are ready. */
  readonly promised: number = 0;

  constructor({ activity, now }: Situation, service: string, self?: string) {
    const running = activity.plans.filter((plan) => plan.state === 'running' && plan.notBefore <= now);
    const own = running.find(({ id }) => id === self);
    for (const plan of running) {
      const impact = plan.impact.find((part) => part.service === service);
      if (!impact || (own && !isAhead(activity, plan, own))) continue;
      for (const server of impact.adds) this.adds.add(server);
      for (const server of impact.removes) this.removes.add(server);
      for (const server of impact.writes) this.#writers.set(server, plan);
      if (impact.adds.length + impact.provisions > impact.removes.length) this.growing = plan;
      if (impact.provisions > 0) this.promised = Math.max(this.promised, impact.after.serving);
    }
  }

  writerOf(server: string): OpenPlan | undefined {
    return this.#writers.get(server);
  }

  /** It is being taken out of service, and will not be brought back. */
  isLeaving(server: string): boolean {
    return this.removes.has(server) && !this.adds.has(server);
  }
}
