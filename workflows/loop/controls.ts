import { formatTime } from '../../knowledge/model/format.js';
import type { Control } from '../../knowledge/model/loop-state.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Desk } from './loop.js';

type Unstamped<Of> = Of extends unknown ? Omit<Of, 'since'> : never;
export type NewControl = Unstamped<Control>;

/** What a control is on: a service, a server, or `*` for every service. */
export const EVERYTHING = '*';

export const controlKey = (kind: Control['kind'], subject: string): string => `${kind} ${subject}`;

export function subjectOf(control: NewControl): string {
  if (control.kind === 'maintenance') return control.server;
  return control.kind === 'quiet'
    ? `${control.operation} ${control.service ?? EVERYTHING}`
    : (control.service ?? EVERYTHING);
}

export function requireService({ site }: Desk, service: string): void {
  if (site.services.has(service)) return;
  throw new UserError(`There is no service "${service}"; ${suggest(service, [...site.services.keys()])}`, 'missing');
}

function validate(desk: Desk, control: NewControl): void {
  if (control.until !== undefined && control.until <= desk.now) {
    throw new UserError(`${formatTime(control.until)} has passed; give a time to come.`);
  }
  if (control.kind === 'maintenance' && !desk.fleet.server(control.server)) {
    throw new UserError(`There is no server "${control.server}"; "headroom servers" lists them.`, 'missing');
  }
  if ((control.kind === 'freeze' || control.kind === 'hold') && control.service !== undefined)
    requireService(desk, control.service);
}

async function markMaintenance(desk: Desk, server: string, maintenance: boolean): Promise<void> {
  const state = desk.cms.states.get(server) ?? desk.fleet.server(server)?.state;
  if (state) await desk.saveStates([{ ...state, maintenance }]);
}

/** Puts controls in force, each in place of any of its kind on the same subject. */
export async function setControls(desk: Desk, actor: string, controls: readonly NewControl[]): Promise<void> {
  for (const control of controls) validate(desk, control);
  for (const control of controls) {
    const { kind, reason, until, ...detail } = control;
    const subject = subjectOf(control);
    await desk.records.shelf('controls').put(controlKey(kind, subject), { ...control, since: desk.now });
    await desk.audit(actor, `${kind}.set`, subject, reason, { ...detail, until: until && formatTime(until) });
    if (kind === 'maintenance') await markMaintenance(desk, subject, true);
  }
  // A drain in progress may now have to be called off.
  for (const { plan, status } of await desk.records.openPlans()) {
    if (status.startedAt !== undefined) await desk.records.send('wake', plan.id);
  }
}

/** False if there was no such control. */
export async function clearControl(
  desk: Desk,
  actor: string,
  kind: Control['kind'],
  subject: string,
  reason?: string,
): Promise<boolean> {
  const controls = desk.records.shelf('controls');
  if (!(await controls.get(controlKey(kind, subject)))) return false;
  await controls.remove(controlKey(kind, subject));
  await desk.audit(actor, `${kind}.cleared`, subject, reason);
  if (kind === 'maintenance') await markMaintenance(desk, subject, false);
  return true;
}

export async function clearLapsedControls(desk: Desk, actor: string): Promise<void> {
  for (const control of (await desk.records.shelf('controls').all()).values()) {
    if (control.until !== undefined && control.until <= desk.now) {
      await clearControl(desk, actor, control.kind, subjectOf(control), 'Its time ran out.');
    }
  }
}
