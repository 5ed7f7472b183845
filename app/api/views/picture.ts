import type { ServerStatus } from '../../../analyze/capacity/status.js';
import { Fleet, isServing, type FleetServer } from '../../../knowledge/cms/fleet.js';
import type { Need } from '../../../knowledge/model/need.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { suggest } from '../../../knowledge/site/suggest.js';
import { readNeeds } from '../../../knowledge/store/needs.js';
import { readServerStates } from '../../../knowledge/store/servers.js';
import { readSnapshots } from '../../../knowledge/store/snapshots.js';
import { slackOf } from '../../../monitor/site.js';
import type { WholeSite } from '../../../workflows/loop/site.js';
import { SERVER_STATUS } from '../../analysis/health.js';
import type { AppContext } from '../../context.js';

/** The fleet as it is now, from which most views are drawn. */
export interface Picture {
  readonly now: number;
  /** How far a healthy analysis may trail the clock. It waits for the service with the most slack. */
  readonly delayMs: number;
  readonly site: WholeSite;
  readonly fleet: Fleet;
  readonly statuses: ReadonlyMap<string, ServerStatus>;
  readonly needs: ReadonlyMap<string, Need>;
}

export type SiteService = NonNullable<ReturnType<WholeSite['services']['get']>>;
export type Condition = 'serving' | 'standby' | 'off' | 'silent' | 'maintenance';

const SHARED_FOR_MS = 1000;
/** The analysis saves its figures some seconds after it has them. */
const SAVING_DELAY_MS = 20_000;
const latest = new WeakMap<WholeSite, { readonly now: number; readonly picture: Promise<Picture> }>();

async function read({ db }: AppContext, site: WholeSite, now: number): Promise<Picture> {
  const [states, snapshots, needs] = await Promise.all([
    readServerStates(db),
    readSnapshots<ServerStatus[]>(db, SERVER_STATUS),
    readNeeds(db),
  ]);
  const statuses = new Map<string, ServerStatus>();
  for (const { value } of snapshots) for (const status of value) statuses.set(status.server, status);
  const delayMs = Math.max(0, ...Array.from(site.services.values(), slackOf)) + SAVING_DELAY_MS;
  return { now, delayMs, site, fleet: new Fleet(site, states), statuses, needs };
}

/** Every open console asks every few seconds, so requests that come close together share one reading. */
export function readPicture(context: AppContext): Promise<Picture> {
  const [site, now] = [context.site(), Date.now()];
  const held = latest.get(site);
  if (held && Math.abs(now - held.now) < SHARED_FOR_MS) return held.picture;
  const picture = read(context, site, now);
  latest.set(site, { now, picture });
  return picture;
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
export function statusOf(picture: Picture, { name, service, state }: FleetServer): ServerStatus | undefined {
  const status = picture.statuses.get(name);
  return status && state.power !== 'off' && isRecent(picture, service, status.time) ? status : undefined;
}

export function conditionOf(picture: Picture, server: FleetServer): Condition {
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
