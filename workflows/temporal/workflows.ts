import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { keepTimers, runPlan, type Clock, type Effects } from '../loop/interpreter.js';

export { partitionWorkflow } from './partition-workflow.js';

/** Far below Temporal's warning at 10,240 events, and quick to replay after a crash. */
const HISTORY_EVENTS = 500;

/** It carries nothing: whatever happened is in the store. */
const nudgeSignal = defineSignal('nudge');

// Limits on attempts and time are kept with each step in the store. These retries only outlast a dead worker or store.
const activities = proxyActivities<Effects>({
  startToCloseTimeout: '7 days',
  heartbeatTimeout: '10 seconds',
  retry: { initialInterval: '500 milliseconds', maximumInterval: '10 seconds' },
});

function interpreterPorts(...args: unknown[]): [Effects, Clock] {
  let nudged = false;
  setHandler(nudgeSignal, () => void (nudged = true));

  // The interpreter finds its place from the store, so a new run may take over between any two effects.
  async function renewLongHistory(): Promise<void> {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    if (continueAsNewSuggested || historyLength > HISTORY_EVENTS) await continueAsNew(...args);
  }

  const effects: Effects = {
    propose: activities.propose,
    review: activities.review,
    perform: (plan, step) => renewLongHistory().then(() => activities.perform(plan, step)),
    stepsToUndo: activities.stepsToUndo,
    undo: (plan, step) => renewLongHistory().then(() => activities.undo(plan, step)),
    finish: activities.finish,
    assess: activities.assess,
    fireTimers: activities.fireTimers,
    heartbeat: activities.heartbeat,
  };
  async function pause(ms: number): Promise<void> {
    await condition(() => nudged, Math.max(1, Math.ceil(ms)));
    nudged = false;
    await renewLongHistory();
  }
  return [effects, { pause }];
}

export async function planWorkflow(plan: string): Promise<void> {
  await runPlan(plan, ...interpreterPorts(plan));
}

export async function timersWorkflow(): Promise<void> {
  await keepTimers(...interpreterPorts());
}
