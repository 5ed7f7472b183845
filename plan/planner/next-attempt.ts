import type { Plan, Trigger } from '../../knowledge/model/plan.js';

export interface Ending {
  /** How many steps were completed. */
  readonly steps: number;
  readonly dropped: Iterable<string>;
  readonly isUndone?: boolean;
}

/** Nothing in a server's state shows a restart or a task, so a second plan would give it another. */
function treatedBy({ steps, impact }: Plan, ending: Ending): string[] {
  const unfinished = new Set([...ending.dropped, ...steps.slice(ending.steps).flatMap(({ servers }) => servers)]);
  for (const { adds, removes } of ending.isUndone ? impact : []) {
    const [added, removed] = [new Set(adds), new Set(removes)];
    for (const server of [...adds, ...removes]) if (added.has(server) !== removed.has(server)) unfinished.add(server);
  }
  return steps
    .flatMap(({ action, servers }) => (action === 'restart' || action === 'run' ? servers : []))
    .filter((server) => !unfinished.has(server));
}

/** What a compulsory timer tries again with, after servers were kept back at planning or before a step. */
export function nextAttempt(plan: Plan, refusedServers: number, ending: Ending): Trigger | undefined {
  const { pattern, trigger } = plan;
  const remaining = plan.withheld + refusedServers;
  if (pattern !== 'periodic-compulsory' || trigger.kind !== 'timer' || remaining === 0) return undefined;
  const treated = [...new Set([...(trigger.treated ?? []), ...treatedBy(plan, ending)])];
  return { ...trigger, remaining, ...(treated.length > 0 && { treated }) };
}
