import type { FindingEvent } from '../../knowledge/model/finding.js';
import { formatTime } from '../../knowledge/model/format.js';
import type { Pursuit } from '../../knowledge/model/loop-state.js';
import type { Trigger } from '../../knowledge/model/plan.js';
import { operationsFor } from '../../plan/planner/triggers.js';
import type { Situation } from '../../plan/situation.js';
import { retireIfStale } from './approvals.js';
import { clearLapsedControls } from './controls.js';
import { addsSomething, repeatsTheLast, whatIsLeft } from './follow-ups.js';
import { HEADROOM, type Desk } from './loop.js';
import { sendRecovery } from './notices.js';
import { planUnattended } from './planning.js';
import { noteInaction } from './proposals.js';
import { newPursuit, pursuitKey, requestPlan } from './pursuits.js';
import type { KnownFinding } from './records.js';
import { restsUntil } from './setbacks.js';
import type { WholeSite } from './site.js';

/** How often open findings and waiting plans are looked at when nothing happens, since guards pass with time. */
export const sweepPeriodMs = (site: WholeSite): number =>
  Math.max(2000, Math.min(10_000, ...[...site.services.values()].map(({ interval }) => interval)));

async function retireStalePlans(desk: Desk): Promise<void> {
  for (const record of await desk.records.openPlans()) {
    if (record.status.startedAt === undefined && (await retireIfStale(desk, record)))
      await desk.records.send('wake', record.plan.id);
  }
}

async function answer(desk: Desk, findings: readonly KnownFinding[]): Promise<void> {
  const { records, site, now } = desk;
  const matches = findings
    .filter(({ silencedUntil = 0 }) => silencedUntil <= now)
    .flatMap((finding) => operationsFor(site, finding).map((operation) => ({ finding, operation })));
  if (matches.length === 0) return;
  const pursuits = await records.shelf('pursuits').all();
  const requests = await records.shelf('plan_requests').all();
  const open = new Map((await records.openPlans()).map((record) => [record.plan.id, record]));
  const situation: Situation = await desk.situation();

  for (const { finding, operation } of matches) {
    const whole: Trigger = { kind: 'finding', finding };
    const pursuit = pursuits.get(pursuitKey(operation, whole)!) ?? newPursuit(operation, whole);
    if (pursuit.plans.some((id) => requests.has(id))) continue;
    // A plan in shadow mode remedied nothing, and the edit may be the one that makes the service live.
    if (pursuit.last?.state === 'shadow' && pursuit.last.siteRevision !== site.source.revision)
      pursuit.treated = pursuit.answered = undefined;
    const plans = pursuit.plans.flatMap((id) => open.get(id) ?? []);
    const left = whatIsLeft(finding, pursuit, plans, situation.needs.get(finding.service ?? ''));
    if (!left) continue;
    const restEnd = await restsUntil(desk, operation, whole);
    if (restEnd !== undefined) {
      await noteInaction(desk, operation, whole, [
        `Its last plan came to nothing, so it rests until ${formatTime(restEnd)}.`,
      ]);
      continue;
    }
    // A trial run of the planner keeps Temporal out of the many looks that come to nothing.
    const trigger: Trigger = { kind: 'finding', finding: left };
    const trial = planUnattended(situation, operation, trigger, pursuit.attempt + 1);
    if (trial.kind === 'nothing') await noteInaction(desk, operation, trigger, trial.reasons);
    else if (addsSomething(left, pursuit, trial) && !repeatsTheLast(pursuit, trial, now))
      await requestPlan(desk, pursuit, trigger);
  }
}

/** Sends one recovery to each notifier that heard of a finding, and lets its plans record that it cleared. */
async function closePursuits(desk: Desk, isOver: (finding: string) => boolean): Promise<void> {
  const { records } = desk;
  const over = new Map<string, Pursuit[]>();
  for (const [key, pursuit] of await records.shelf('pursuits').all()) {
    if (pursuit.finding === undefined || !isOver(pursuit.finding)) continue;
    await records.shelf('pursuits').remove(key);
    over.set(pursuit.finding, [...(over.get(pursuit.finding) ?? []), pursuit]);
  }
  for (const [id, pursuits] of over) {
    const finding = await records.finding(id);
    if (finding)
      await sendRecovery(
        desk,
        pursuits.flatMap(({ told }) => told),
        finding,
      );
    const remedies = pursuits.filter(({ operation }) => desk.site.operations[operation]?.pattern !== 'notification');
    for (const plan of remedies.flatMap(({ plans }) => plans)) {
      const status = (await records.plan(plan))?.status;
      if (status && (status.state === 'running' || (status.state === 'succeeded' && status.cleared === undefined)))
        await records.send('wake', plan);
    }
  }
}

/** Acts on what the analysis has just said. The findings themselves are already in the store. */
export async function dispatchFindings(desk: Desk, events: readonly FindingEvent[]): Promise<void> {
  const latest = new Map(events.map(({ finding }) => [finding.id, finding]));
  const openings = new Map(
    events.flatMap(({ change, finding }) => (change === 'opened' ? [[finding.id, finding]] : [])),
  );
  const current: KnownFinding[] = [];
  const closed = new Set<string>();
  for (const [id, said] of latest) {
    const stored =
      operationsFor(desk.site, said).length > 0 || said.state === 'closed' ? await desk.records.finding(id) : undefined;
    if (stored?.state === 'closed') closed.add(id);
    // One that opened and closed between two looks is still worth a notice.
    const finding = stored?.state === 'closed' ? openings.get(id) : stored;
    if (finding) current.push(finding);
  }
  await retireStalePlans(desk);
  await answer(desk, current);
  if (closed.size > 0) await closePursuits(desk, (id) => closed.has(id));

  const short = new Set(
    [...latest.values()].flatMap(({ kind, state, service }) =>
      kind === 'shortage' && state === 'open' ? [service] : [],
    ),
  );
  for (const { plan, status } of short.size > 0 ? await desk.records.openPlans() : []) {
    if (status.resting.length > 0 && plan.impact.some(({ service }) => short.has(service)))
      await desk.records.send('wake', plan.id);
  }
}

/** Looks at all that is open. True if any of it may need another look. */
export async function sweep(desk: Desk): Promise<boolean> {
  await clearLapsedControls(desk, HEADROOM);
  await retireStalePlans(desk);
  const findings = [...(await desk.records.openFindings()), ...(await desk.shortagesUnderHolds())];
  await answer(desk, findings);
  const open = new Set(findings.map(({ id }) => id));
  await closePursuits(desk, (id) => !open.has(id));
  const isWaiting = (await desk.records.openPlans()).some(({ status }) => status.startedAt === undefined);
  return findings.length > 0 || isWaiting || (await desk.controls()).some(({ until }) => until !== undefined);
}
