import { SIZE_TOLERANCE, type CapacityTally } from '../../knowledge/cms/reserve.js';
import type { Hold } from '../../knowledge/model/controls.js';
import { formatCount, formatDuration, formatNumber, formatPercent } from '../../knowledge/model/format.js';
import type { GuardName } from '../../knowledge/model/plan.js';
import type { PlanService } from '../site.js';
import type { Situation } from '../situation.js';
import { untilAndWhy } from './gates.js';
import type { Refusal } from './refusal.js';

/** The highest hold in force. */
export function holdOn({ controls, now }: Situation, service: string, time = now): Hold | undefined {
  return controls.holds
    .filter((hold) => hold.service === service && time < hold.until)
    .sort((a, b) => b.servers - a.servers)[0];
}

function describeReserve({ reserve }: PlanService): string {
  if ('lose' in reserve) return `the loss of its largest ${reserve.lose}`;
  return `setting aside a reserve of ${'share' in reserve ? formatPercent(reserve.share) : formatCount(reserve.servers, 'server')}`;
}

/** Why the need cannot be trusted, if it cannot. */
function doubtAbout({ needs, now }: Situation, service: PlanService): string | undefined {
  const need = needs.get(service.name);
  if (!need) return 'no load has been measured';
  const age = now - need.time;
  if (age > Math.max(60_000, 5 * service.interval) + (service.slack ?? 0))
    return `its last measure is ${formatDuration(age)} old`;
  if (!need.fresh) return 'its data are missing or stale';
  return need.needed === null ? 'what one server can carry has not been learned' : undefined;
}

/** The least that a service must keep serving: its minimum, any hold, its need and its reserve. */
export class Floors {
  readonly #hold: Hold | undefined;
  readonly #needed: number | undefined;
  readonly #reserveOver: number | undefined;
  readonly #refusals = new Map<GuardName, Refusal>();
  /** Unknown is not zero: while this is set, nothing may be removed. */
  readonly doubt: Refusal | undefined;

  /** With `ahead`, the time of a plan made in advance, today's load is no guide and is left out. */
  constructor(
    private readonly situation: Situation,
    private readonly service: PlanService,
    ahead?: number,
  ) {
    this.#hold = holdOn(situation, service.name, ahead);
    if (service.metrics === 'none') {
      // With no measure of need, the minimum is what must survive the loss.
      this.#reserveOver = 'lose' in service.reserve ? service.min_servers : undefined;
    } else if (ahead === undefined) {
      this.#needed = this.#reserveOver = situation.needs.get(service.name)?.needed ?? undefined;
      const doubt = doubtAbout(situation, service);
      if (doubt)
        this.doubt = {
          guard: 'need',
          reason: `The need of ${service.name} is not known, so its capacity stays: ${doubt}.`,
        };
    }
  }

  /** The first floor that these servers are below. A `temporary` absence, such as a restart, may use the reserve. */
  broken(tally: CapacityTally, temporary = false): Refusal | undefined {
    if (tally.count < this.service.min_servers) return this.#refusal('min-servers');
    if (tally.count < (this.#hold?.servers ?? 0)) return this.#refusal('hold');
    if (this.#needed !== undefined && tally.capacity < this.#needed - SIZE_TOLERANCE) return this.#refusal('need');
    if (!temporary && this.#reserveOver !== undefined && !tally.covers(this.#reserveOver))
      return this.#refusal('reserve');
    return undefined;
  }

  /** The floors that apply, each as a sentence. */
  describe(): Refusal[] {
    const applies = { 'min-servers': true, hold: this.#hold, need: this.#needed, reserve: this.#reserveOver };
    return Object.entries(applies).flatMap(([guard, value]) =>
      value === undefined ? [] : this.#refusal(guard as GuardName),
    );
  }

  #refusal(guard: GuardName): Refusal {
    return this.#refusals.getOrInsertComputed(guard, () => ({
      guard,
      reason: this.#sentence(guard),
      lasting: guard === 'min-servers',
    }));
  }

  #sentence(guard: GuardName): string {
    const { name, min_servers } = this.service;
    const hold = this.#hold;
    if (guard === 'min-servers') return `${name} keeps at least ${formatCount(min_servers, 'server')} serving.`;
    if (guard === 'hold')
      return `${hold!.by} holds ${name} at ${formatCount(hold!.servers, 'server')}${untilAndWhy(hold!)}.`;
    const servers = formatCount(Number(formatNumber(this.#reserveOver!)), 'server');
    if (guard === 'reserve') return `${name} must still have ${servers} after ${describeReserve(this.service)}.`;
    const peak = this.situation.needs.get(name)?.peak;
    return `${name} needs ${servers}${typeof peak === 'number' ? ` to carry ${formatNumber(peak)} transactions` : ''}.`;
  }
}
