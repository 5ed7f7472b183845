import type { Notice } from '../../execute/drivers.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Plan, Step } from '../../knowledge/model/plan.js';
import type { Desk } from './loop.js';
import { updatePursuit } from './pursuits.js';

/** Tells the plan's own notifiers. `occasion` makes the key, so a notice that is sent twice can be known as one. */
export function noticeOfPlan(
  desk: Desk,
  plan: Plan,
  occasion: string,
  notice: Pick<Notice, 'severity' | 'title' | 'text' | 'topic'>,
): Promise<void> {
  const link = desk.linkTo(`plans/${plan.id}`);
  return desk.notify(plan.approval.notify, { key: `${plan.id}-${occasion}`, topic: plan.id, link, ...notice });
}

export function sendRecovery(desk: Desk, notifiers: Iterable<string>, finding: Finding): Promise<void> {
  const { id, summary } = finding;
  const link = desk.linkTo(`findings/${id}`);
  return desk.notify(notifiers, {
    key: `${id}-closed`,
    topic: id,
    severity: 'resolved',
    title: `Resolved: ${summary}`,
    link,
  });
}

/** The notice is queued with the step, so a notifier that is down delays it and does not fail the plan. */
export async function sendStepNotice(
  desk: Desk,
  plan: Plan,
  index: number,
  step: Extract<Step, { action: 'notify' }>,
): Promise<void> {
  const finding = plan.trigger.kind === 'finding' ? plan.trigger.finding : undefined;
  await desk.notify(step.to, {
    key: `${plan.id}-step-${index + 1}`,
    topic: finding?.id ?? plan.id,
    severity: step.severity,
    title: step.message,
    text: finding?.summary,
    link: desk.linkTo(`plans/${plan.id}`),
  });
  if (!finding) return;
  let isPursued = false;
  await updatePursuit(desk, plan, (pursuit) => {
    isPursued = true;
    pursuit.told = [...new Set([...pursuit.told, ...step.to])];
  });
  // The finding closed before anyone was told of it. A plan that went on to mend it says so itself.
  if (!isPursued && plan.pattern === 'notification') await sendRecovery(desk, step.to, finding);
}
