import type { ServerStatus } from '../../../analyze/capacity/status.js';
import { isServing, type Fleet, type FleetServer } from '../../../knowledge/cms/fleet.js';
import type { ServerChange } from '../../../knowledge/model/controls.js';
import type { Need } from '../../../knowledge/model/need.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { suggest } from '../../../knowledge/site/suggest.js';
import { readNeeds } from '../../../knowledge/store/needs.js';
import { serverChangesSince, serverStatesSince } from '../../../knowledge/store/servers.js';
import { slackOf } from '../../../monitor/site.js';
import { CmsCopy } from '../../../workflows/loop/cms-copy.js';
import type { WholeSite } from '../../../workflows/loop/site.js';
import { readServerStatuses } from '../../analysis/server-statuses.js';
import type { AppContext } from '../../context.js';

/** The fleet as it is now, from which most views are drawn. */
export interface Picture {
  readonly now: number;
  /** How far a healthy analysis may trail the clock. It waits for the service with the most slack. */
  readonly delayMs: number;
  readonly site: WholeSite;
  readonly fleet: Fleet;
  /** What plans have lately done to servers, and the last thing done to each; oldest first. */
  readonly changes: readonly ServerChange[];
  readonly needs: ReadonlyMap<string, Need>;
}

/** With each server's latest figures, which take longer to read. */
export interface DetailedPicture extends Picture {
  readonly statuses: Pick<ReadonlyMap<string, ServerStatus>, 'get'>;
}

export type SiteService = NonNullable<ReturnType<WholeSite['services']['get']>>;
export type Condition = 'serving' | 'standby' | 'off' | 'silent' | 'maintenance';

const FIGURES_SHARED_FOR_MS = 1000;
/** The analysis saves its figures some seconds after it has them. */
const SAVING_DELAY_MS = 20_000;

/** Every open console asks every few seconds, so requests share a reading that is under way, or `keptMs` old. */
function shared<Value>(keptMs: number, read: (context: AppContext) => Promise<Value>): typeof read {
  const latest = new WeakMap<WholeSite, { readonly value: Promise<Value>; until: number }>();
  return (context: AppContext): Promise<Value> => {
    const held = latest.get(context.site());
    if (held && performance.now() < held.until) return held.value;
    const value = read(context).finally(() => (reading.until = performance.now() + keptMs));
    const reading = { value, until: Infinity };
    latest.set(context.site(), reading);
    return value;
  };
}

const copies = new WeakMap<WholeSite, CmsCopy>();

/** Read afresh, so that a page shows at once what a person has just done. */
export const readPicture = shared(0, async (context): Promise<Picture> => {
  const [{ db }, site, now] = [context, context.site(), Date.now()];
  const cms = copies.getOrInsertComputed(site, () => new CmsCopy());
  const records = {
    statesSince: (revision: number) => serverStatesSince(db, revision),
    changesSince: (position: number) => serverChangesSince(db, position),
  };
  const [fleet, needs] = await Promise.all([cms.refresh(records, site, now), readNeeds(db)]);
  const delayMs = Math.max(0, ...Array.from(site.services.values(), slackOf)) + SAVING_DELAY_MS;
  return { now, delayMs, site, fleet, changes: cms.changes, needs };
});

const readStatuses = shared(FIGURES_SHARED_FOR_MS, ({ db }) => readServerStatuses(db));

export async function readDetailedPicture(context: AppContext): Promise<DetailedPicture> {
  const [picture, statuses] = await Promise.all([readPicture(context), readStatuses(context)]);
  return { ...picture, statuses };
}

export function serviceNamed(site: WholeSite, name: string): SiteService {
  const service = site.services.get(name);
  if (!service)
    throw new UserError(`There is no service "${name}"; ${suggest(name, [...site.services.keys()])}`, 'missing');
  return service;
}

export const isRecent = ({ now, site, delayMs }: Picture, service: string, time: number): boolean =>
  now - time <= 3 * site.services.get(service)!.interval + delayMs;

/** A server's figures, unless they are old or it is off: a stale number would pass for a present one. */
export function statusOf(picture: DetailedPicture, { name, service, state }: FleetServer): ServerStatus | undefined {
  const status = picture.statuses.get(name);
  return status && state.power !== 'off' && isRecent(picture, service, status.time) ? status : undefined;
}

export function conditionOf(picture: DetailedPicture, server: FleetServer): Condition {
  const { state } = server;
  if (state.maintenance) return 'maintenance';
  if (state.power === 'off') return 'off';
  if (state.power !== 'unknown' && !isServing(state)) return 'standby';
  if (statusOf(picture, server)) return 'serving';
  return isServing(state) && picture.site.services.get(server.service)!.metrics === 'none' ? 'serving' : 'silent';
}

/** What one standard server of a service can carry: as measured, or else as designed. */
export const capacityPerServer = ({ needs, site }: Picture, service: string): number | null =>
  needs.get(service)?.capacityPerServer ?? site.services.get(service)!.design.transactions_per_server ?? null;

export const ratio = (part: number | null | undefined, whole: number | null | undefined): number | null =>
  typeof part === 'number' && whole ? part / whole : null;
