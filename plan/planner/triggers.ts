import type { Finding } from '../../knowledge/model/finding.js';
import { formatCount } from '../../knowledge/model/format.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { OperationEvent } from '../dsl/events.js';
import { holdOn } from '../guards/floors.js';
import { untilAndWhy } from '../guards/gates.js';
import { ServiceGuard } from '../guards/service-guard.js';
import { wantedBack } from '../guards/step-guard.js';
import type { PlanSite } from '../site.js';
import type { Situation } from '../situation.js';

export const isAboutSize = ({ kind }: Pick<Finding, 'kind'>): boolean => kind === 'shortage' || kind === 'surplus';

/** A message names only its source, which may be a server. */
export const serviceOf = (site: PlanSite, { service, server, source }: Finding): string | undefined =>
  service ?? site.servers.get(server ?? source ?? '')?.service;

function matches(site: PlanSite, event: OperationEvent, finding: Finding): boolean {
  const among = (wanted: readonly string[] | undefined, value: string | undefined): boolean =>
    wanted?.includes(value!) ?? true;
  if ('service' in event && !among(event.service, serviceOf(site, finding))) return false;
  if (event.kind === 'rule') return finding.kind === 'message' && among(event.rule, finding.rule);
  if (event.kind === 'query')
    return finding.kind === 'query' && event.query.some((name) => name.toLowerCase() === finding.query?.toLowerCase());
  return (
    event.kind === 'finding' &&
    among(event.finding, finding.kind) &&
    among(event.cause, finding.cause) &&
    among(event.resource, finding.resource)
  );
}

/** The operations that a finding triggers, by name. */
export const operationsFor = (site: PlanSite, finding: Finding): string[] =>
  Object.keys(site.operations)
    .filter((name) => matches(site, site.operations[name]!.event, finding))
    .sort();

/**
 * How much of a shortage or a surplus is still to be dealt with. A finding lags behind the plans that answer it, so
 * taking its count as it stands would add, or remove, the same servers twice.
 */
export function outstanding(situation: Situation, finding: Finding): number | undefined {
  const { kind, service, servers } = finding;
  if (!isAboutSize(finding) || servers === undefined || !situation.site.services.has(service ?? '')) return servers;
  const guard = new ServiceGuard(situation, service!);
  const { adds, removes } = guard.rivals;
  const serving = situation.fleet.serving(service!).length;
  const need = situation.needs.get(service!);
  const wanted = need && need.time >= finding.time - guard.service.interval ? need.wanted : null;
  if (kind === 'surplus')
    return Math.max(0, Math.min(servers, wanted === null ? servers - removes.size : guard.tally.count - wanted));
  const returning = wantedBack(
    situation,
    service!,
    [...removes].filter((name) => !adds.has(name)),
  ).length;
  // At max_servers the need's count is capped, and the finding's is not.
  const isCapped = wanted === null || wanted === guard.service.max_servers;
  const seen = Number(finding.evidence.serving ?? serving) + Number(finding.evidence.starting ?? 0);
  const target = isCapped ? seen + servers : Math.max(wanted, holdOn(situation, service!)?.servers ?? 0);
  return Math.max(0, Math.min(servers, target - guard.present - returning));
}

/** A hold above what a service has is a shortage, for the service's own operations to answer. */
export function shortageUnderHold(situation: Situation, service: string): Finding | undefined {
  const hold = situation.site.services.has(service) ? holdOn(situation, service) : undefined;
  const servers = hold ? hold.servers - new ServiceGuard(situation, service).present : 0;
  if (!hold || servers <= 0) return undefined;
  const summary = `${hold.by} holds ${service} at ${formatCount(hold.servers, 'server')}${untilAndWhy(hold)}; it needs ${servers} more.`;
  const id = hashId('hold', service, hold.servers, hold.until);
  return {
    id,
    time: situation.now,
    state: 'open',
    kind: 'shortage',
    service,
    servers,
    summary,
    evidence: { held: hold.servers, serving: hold.servers - servers },
  };
}
