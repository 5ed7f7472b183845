import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';
import { builtFile } from '../../knowledge/model/built-file.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { effectsOf } from '../loop/effects.js';
import type { Effects } from '../loop/interpreter.js';
import type { Loop } from '../loop/loop.js';
import type { TemporalLink } from './connection.js';
import type { Installation } from './installation.js';
import { temporalRuntime } from './runtime.js';

const HEARTBEAT_MS = 2000;
const STOP_TIMEOUT_MS = 8000;

export const workflowBundle = { codePath: builtFile('workflow-bundle.js') };

export interface RunningWorker {
  isRunning(): boolean;
  stop(): Promise<void>;
}

/** Each effect as an activity. Only ids go in and only decisions come out, so no secret can reach Temporal. */
function activitiesOf(loop: Loop): Record<string, (...args: never[]) => Promise<unknown>> {
  const activity =
    (name: keyof Effects) =>
    async (...args: never[]): Promise<unknown> => {
      const context = Context.current();
      const pulse = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      const effect: (...args: never[]) => Promise<unknown> = effectsOf(loop, context.cancellationSignal)[name];
      return effect(...args)
        .catch((error: unknown) => {
          if (!context.cancellationSignal.aborted)
            loop.ports.logger?.error({ err: error, args }, `${name} failed, and will be tried again.`);
          // The cause stays in Headroom's log. A plain failure is also retried, where a cancellation would end the workflow.
          throw new Error(`${name} failed; see Headroom's log.`);
        })
        .finally(() => clearInterval(pulse));
    };
  const names = Object.keys(effectsOf(loop, AbortSignal.abort())) as (keyof Effects)[];
  return Object.fromEntries(names.map((name) => [name, activity(name)]));
}

export const workerConnection = ({ endpoint, namespace }: TemporalLink): Promise<NativeConnection> =>
  NativeConnection.connect({ ...endpoint, metadata: { 'temporal-namespace': namespace } });

/** Prepares the worker at once, and lets it take work when `gate` resolves. */
export async function startWorker(
  link: TemporalLink & Installation,
  loop: Loop,
  logger: Logger,
  gate: Promise<unknown>,
): Promise<RunningWorker> {
  temporalRuntime(logger);
  const { namespace, taskQueue } = link;
  const connection = await workerConnection(link);
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    workflowBundle,
    activities: activitiesOf(loop),
    // After a crash, workflows wait this long for the worker that had them in memory.
    stickyQueueScheduleToStartTimeout: '1 second',
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    shutdownGraceTime: '5 seconds',
    maxCachedWorkflows: 200,
  });
  await gate;
  const running = worker
    .run()
    .catch((error: unknown) =>
      logger.error({ err: error }, 'The worker has stopped; no plan can run until Headroom restarts.'),
    );
  return {
    isRunning: () => worker.getState() === 'RUNNING',
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      // A worker waits for ever to report to a Temporal that has gone. What it has done is in the store.
      await Promise.race([running, sleep(STOP_TIMEOUT_MS, undefined, { ref: false })]);
      if (worker.getState() === 'STOPPED') await connection.close();
    },
  };
}
