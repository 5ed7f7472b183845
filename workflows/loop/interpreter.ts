// This file runs inside Temporal's workflow sandbox and is replayed from saved histories. It holds order, waiting and
// undo, and imports nothing. Changing the order of its calls breaks plans that are open during an upgrade.

export interface Clock {
  /** Waits that long, or less if something has happened that is worth another look. */
  pause(ms: number): Promise<void>;
}

export interface Wait {
  readonly kind: 'wait';
  readonly ms: number;
}

export type Gate =
  Wait | { readonly kind: 'closed' } | { readonly kind: 'open'; readonly next: number; readonly steps: number };
export type StepOutcome = Wait | { readonly kind: 'done' } | { readonly kind: 'stop' };
export type Completion = Wait | { readonly kind: 'done' };

/**
 * Each effect reads the plan from the store, does what is due, and records it. Any of them may be called again, or out
 * of turn, without harm; so a plan can be picked up from the top at any moment.
 */
export interface Effects {
  /** Has the planner resolve the trigger against the CMS, and stores the plan. */
  propose(plan: string): Promise<void>;
  /** Opens once the plan is approved, due and still right. */
  review(plan: string): Promise<Gate>;
  perform(plan: string, step: number): Promise<StepOutcome>;
  /** The steps that left something to undo, last first. */
  stepsToUndo(plan: string): Promise<number[]>;
  undo(plan: string, step: number): Promise<Completion>;
  /** Records how the plan ended, frees its servers, and escalates what needs a person. */
  finish(plan: string): Promise<void>;
  /** Records whether the finding cleared. */
  assess(plan: string): Promise<Completion>;
  /** Asks for a plan for each timer that is due. */
  fireTimers(): Promise<Wait>;
  heartbeat(): Promise<void>;
}

const isWait = (answer: { readonly kind: string }): answer is Wait => answer.kind === 'wait';

async function settled<T extends { readonly kind: string }>(clock: Clock, ask: () => Promise<T | Wait>): Promise<T> {
  for (;;) {
    const answer = await ask();
    if (!isWait(answer)) return answer;
    await clock.pause(answer.ms);
  }
}

/** The whole life of one plan. */
export async function runPlan(plan: string, effects: Effects, clock: Clock): Promise<void> {
  await effects.propose(plan);
  const gate = await settled(clock, () => effects.review(plan));
  if (gate.kind === 'open') {
    for (let step = gate.next; step < gate.steps; step++) {
      const outcome = await settled(clock, () => effects.perform(plan, step));
      if (outcome.kind === 'done') continue;
      for (const done of await effects.stepsToUndo(plan)) await settled(clock, () => effects.undo(plan, done));
      break;
    }
    await effects.finish(plan);
  }
  await settled(clock, () => effects.assess(plan));
}

/** Sleeps from one firing to the next. The heartbeat comes from here, so it stops when timers or workers do. */
export async function keepTimers(effects: Effects, clock: Clock): Promise<never> {
  for (;;) {
    const { ms } = await effects.fireTimers();
    await Promise.all([effects.heartbeat(), clock.pause(ms)]);
  }
}
