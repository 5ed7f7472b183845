import { formatCount, formatNames } from '../../knowledge/model/format.js';
import type { GuardName, GuardResult } from '../../knowledge/model/plan.js';
import type { Refusal } from '../guards/refusal.js';
import type { Draft, Ruling } from './draft.js';

// These are about a server; the others are about its service, and naming servers would only mislead.
const namesServers = new Set<GuardName>(['protected', 'maintenance', 'driver', 'one-writer', 'power-cycles']);
const judgedLater = new Set<GuardName>(['freeze', 'breaker', 'one-writer', 'maintenance', 'cooldown', 'need']);

function objections(rulings: readonly Ruling[], isBlocked: boolean): GuardResult[] {
  const found = new Map<string, { refusal: Refusal; service?: string; servers: Set<string>; bit: boolean }>();
  for (const { refused, asked, granted } of rulings) {
    for (const { refusal, service, server } of refused) {
      const key = `${service} ${refusal.reason}`;
      const entry = found.get(key) ?? { refusal, service, servers: new Set<string>(), bit: false };
      found.set(key, entry);
      entry.bit ||= granted < asked;
      if (server !== undefined && namesServers.has(refusal.guard)) entry.servers.add(server);
    }
  }
  return Array.from(found.values(), ({ refusal: { guard, reason }, service, servers, bit }) => ({
    guard,
    service,
    verdict: bit ? (isBlocked ? 'blocked' : 'limited') : 'passed',
    reason: servers.size > 0 ? `${reason} That rules out ${formatNames([...servers])}.` : reason,
  }));
}

function checked(draft: Draft, service: string): Refusal[] {
  const guard = draft.guardOf(service);
  const does = (direction: Ruling['direction']): boolean =>
    draft.rulings.some(
      (ruling) => ruling.direction === direction && ruling.granted > 0 && ruling.services.includes(service),
    );
  const always: Refusal[] = [
    { guard: 'freeze', reason: 'No freeze is in force.' },
    { guard: 'freeze-window', reason: 'No freeze window is open.' },
    { guard: 'breaker', reason: 'The breaker is closed.' },
    { guard: 'one-writer', reason: 'No other plan has these servers.' },
    { guard: 'maintenance', reason: 'None of these servers is in maintenance.' },
  ];
  const { max_servers } = guard.service;
  if (does('growth') && max_servers !== undefined)
    always.push({ guard: 'max-servers', reason: `${service} stays within ${formatCount(max_servers, 'server')}.` });
  if (!does('removal')) return always;
  const isDeferred = draft.options.ahead !== undefined && guard.service.metrics !== 'none';
  return [
    ...guard.floors.describe(),
    ...(isDeferred ? [{ guard: 'need', reason: '' } as const] : []),
    { guard: 'protected', reason: 'None of these servers is protected.' },
    { guard: 'cooldown', reason: `${service} has not just grown.` },
    { guard: 'power-cycles', reason: 'None of these servers has reached its power cycles for the day.' },
    guard.pace.atOnceLimit,
    guard.pace.perHourLimit,
    ...always,
  ];
}

/** The guards that objected, and then, unless the plan is blocked, those that it passed. */
export function guardResults(draft: Draft, isBlocked: boolean): GuardResult[] {
  const results = objections(draft.rulings, isBlocked);
  if (isBlocked) return results.filter(({ verdict }) => verdict === 'blocked');
  for (const service of new Set(draft.rulings.flatMap(({ granted, services }) => (granted > 0 ? services : [])))) {
    for (const { guard, reason } of checked(draft, service)) {
      if (results.some((result) => result.guard === guard && result.service === service)) continue;
      const isDeferred = draft.options.ahead !== undefined && judgedLater.has(guard);
      results.push(
        isDeferred
          ? { guard, service, verdict: 'deferred', reason: 'Checked when the time comes, before each step.' }
          : { guard, service, verdict: 'passed', reason },
      );
    }
  }
  return results;
}

/** How many servers were kept back for reasons that may pass. */
export function withheldBy({ asked, granted, refused }: Ruling): number {
  const passing = refused.filter(({ refusal }) => !refusal.lasting);
  return Math.min(asked - granted, passing.some(({ server }) => server === undefined) ? asked : passing.length);
}
