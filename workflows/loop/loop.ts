import { isDeepStrictEqual } from 'node:util';
import type { Drivers, Notice } from '../../execute/drivers.js';
import type { Fleet } from '../../knowledge/cms/fleet.js';
import type { Controls, OpenPlan } from '../../knowledge/model/controls.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Logger } from '../../knowledge/model/logger.js';
import type { Control } from '../../knowledge/model/loop-state.js';
import type { Need } from '../../knowledge/model/need.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Service } from '../../knowledge/site/schema.js';
import { shortageUnderHold } from '../../plan/planner/triggers.js';
import type { Situation } from '../../plan/situation.js';
import { CmsCopy } from './cms-copy.js';
import type { LoopStore, Records } from './records.js';
import type { WholeSite, wholeSitePart } from './site.js';

export type WholeService = Service<typeof wholeSitePart>;

/** The actor that the audit trail names for what no person asked. */
export const HEADROOM = 'headroom';

/** The clock, the store and the effects. Nothing in the loop reaches the world by any other way. */
export interface LoopPorts {
  readonly store: LoopStore;
  site(): WholeSite;
  drivers(): Drivers;
  now(): number;
  /** The listed server that this node runs on. */
  ownHost?(): string | undefined;
  /** Every server can be switched, no service is in shadow, and needs do not go stale. */
  readonly simulated?: boolean;
  readonly publicUrl?: string;
  readonly logger?: Logger;
}

/** How old a need may be before the analysis is taken to have stalled. */
export const needLifeMs = ({ interval, slack = 2 * interval }: Pick<Service, 'interval' | 'slack'>): number =>
  slack + 3 * interval + 10_000;

const openPlanOf = ({ plan, status }: PlanRecord): OpenPlan => ({
  id: plan.id,
  operation: plan.operation,
  trigger: plan.trigger,
  impact: plan.impact,
  notBefore: plan.notBefore,
  state: status.state === 'running' && status.startedAt !== undefined ? 'running' : 'awaiting-approval',
  startedAt: status.startedAt,
});

/** One transaction, with the site, the CMS and the time as they were when it began. */
export class Desk {
  constructor(
    readonly ports: LoopPorts,
    readonly records: Records,
    readonly site: WholeSite,
    readonly fleet: Fleet,
    readonly cms: Pick<CmsCopy, 'states' | 'changes'>,
    readonly now: number,
  ) {}

  async situation(): Promise<Situation> {
    const { records, site, fleet, now, ports } = this;
    return {
      site,
      fleet,
      now,
      needs: await this.needs(),
      pools: await records.shelf('pools').all(),
      controls: groupControls(await this.controls()),
      activity: { plans: (await records.openPlans()).map(openPlanOf), changes: this.cms.changes },
      ownHosts: (await records.nodeHosts()).concat(ports.ownHost?.() ?? []),
      simulated: ports.simulated,
    };
  }

  async needs(): Promise<Map<string, Need>> {
    const needs = await this.records.needs();
    if (this.ports.simulated) return needs;
    for (const [name, need] of needs) {
      const service = this.site.services.get(name);
      if (service && this.now - need.time > needLifeMs(service)) needs.set(name, { ...need, fresh: false });
    }
    return needs;
  }

  /** Those in force. */
  async controls(): Promise<Control[]> {
    const controls = await this.records.shelf('controls').all();
    return [...controls.values()].filter(({ until }) => until === undefined || until > this.now);
  }

  /** A hold above what a service has is a shortage, though the analysis raises none. */
  async shortagesUnderHolds(): Promise<Finding[]> {
    const holds = (await this.controls()).filter((control) => control.kind === 'hold');
    const situation = holds.length > 0 ? await this.situation() : undefined;
    return holds.flatMap(({ service }) => shortageUnderHold(situation!, service) ?? []);
  }

  async requirePlan(id: string): Promise<PlanRecord> {
    const record = await this.records.plan(id);
    if (!record) throw new UserError(`There is no plan ${id}.`, 'missing');
    return record;
  }

  audit(
    actor: string,
    action: string,
    subject: string,
    reason?: string,
    detail?: Record<string, unknown>,
  ): Promise<void> {
    return this.records.audit({ time: this.now, actor, action, subject, reason, detail });
  }

  async notify(notifiers: Iterable<string>, notice: Notice): Promise<void> {
    for (const to of new Set(notifiers)) await this.records.send('notice', { to, time: this.now, notice });
  }

  linkTo(path: string): string | undefined {
    return this.ports.publicUrl && `${this.ports.publicUrl}/${path}`;
  }

  /** Only what differs is written. `fleet` shows it from the next transaction on. */
  async saveStates(states: Iterable<ServerState>, gone: Iterable<string> = [], plan?: string): Promise<void> {
    const changed = [...states].filter((state) => !isDeepStrictEqual(state, this.cms.states.get(state.name)));
    const removed = [...gone].flatMap((name) => this.cms.states.get(name) ?? []);
    if (changed.length + removed.length > 0) await this.records.saveStates(changed, removed, { time: this.now, plan });
  }
}

const groupControls = (controls: readonly Control[]): Controls => ({
  freezes: controls.filter((control) => control.kind === 'freeze'),
  holds: controls.filter((control) => control.kind === 'hold'),
  breakers: controls.filter((control) => control.kind === 'breaker'),
  quiets: controls.filter((control) => control.kind === 'quiet'),
});

export class Loop {
  readonly #cms = new CmsCopy();

  constructor(readonly ports: LoopPorts) {}

  /** Never call a driver from `work`: every other decision waits for it. */
  transact<T>(work: (desk: Desk) => Promise<T>): Promise<T> {
    const { ports } = this;
    return ports.store.transact(async (records) => {
      const [site, now] = [ports.site(), ports.now()];
      const fleet = await this.#cms.refresh(records, site, now);
      return work(new Desk(ports, records, site, fleet, this.#cms, now));
    });
  }
}
