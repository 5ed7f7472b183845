import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { Worker, type ActivitySlotInfo, type CustomSlotSupplier } from '@temporalio/worker';
import type { Logger } from '../../knowledge/model/logger.js';
import type { Database } from '../../knowledge/store/database.js';
import { Chore } from './chore.js';
import { connectToTemporal, type TemporalLink } from './connection.js';
import { installationOf, type Installation } from './installation.js';
import { partitionQueue, type PartitionActivities } from './partition-workflow.js';
import { temporalRuntime } from './runtime.js';
import type { TemporalSettings } from './settings.js';
import { workerConnection } from './worker.js';

const HEARTBEAT_MS = 1000;
const OFFER_EVERY_MS = 5000;
const ROOM_POLL_MS = 100;

export interface PartitionHost {
  /** How many partitions there are. */
  count(): number;
  /** How many this node should have. */
  quota(): number;
  /** Resolves, with the reason, once the partition is no longer analysed here. */
  hold(partition: number): Promise<string>;
}

export interface PartitionWorker {
  reachesTemporal(): boolean;
  /** Takes no more, and resolves once every `hold` has. */
  stop(): Promise<void>;
}

/** A node asks Temporal for work only while it is below its quota. */
function slotsWithin(quota: () => number): CustomSlotSupplier<ActivitySlotInfo> {
  let reserved = 0;
  return {
    type: 'custom',
    async reserveSlot(_context, signal) {
      // The SDK logs any other error than the signal's own.
      for (; reserved >= quota(); await sleep(ROOM_POLL_MS)) signal.throwIfAborted();
      reserved++;
      return {};
    },
    tryReserveSlot: () => null,
    markSlotUsed() {},
    releaseSlot: () => void reserved--,
  };
}

function activitiesOf(host: PartitionHost): PartitionActivities {
  return {
    async analysePartition(partition) {
      const context = Context.current();
      const pulse = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      // When Temporal gives up on the attempt, as after its own restart, the analysis goes on until its epoch ends.
      const reason = await Promise.race([host.hold(partition), context.cancelled]).catch(String);
      clearInterval(pulse);
      throw ApplicationFailure.create({ message: reason, category: 'BENIGN' });
    },
  };
}

async function offerPartitions(
  { client, taskQueue, workflowId }: TemporalLink & Installation,
  count: number,
): Promise<void> {
  for (let partition = 0; partition < count; partition++) {
    await client.connection.withDeadline(Date.now() + OFFER_EVERY_MS, () =>
      client.workflow.start('partitionWorkflow', {
        workflowId: workflowId(`partition-${partition}`),
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue,
        args: [partition],
      }),
    );
  }
}

/** Each partition is an activity that never ends, so Temporal places it, and places it again when its node dies. */
export async function startPartitionWorker(
  settings: TemporalSettings & { readonly address: string },
  db: Database,
  host: PartitionHost,
  logger: Logger,
): Promise<PartitionWorker> {
  temporalRuntime(logger);
  const link = { ...(await installationOf(db)), ...(await connectToTemporal(settings)) };
  const { namespace } = link;
  const connection = await workerConnection(link);
  const unused = { type: 'fixed-size', numSlots: 2 } as const;
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: partitionQueue(link.taskQueue),
    activities: activitiesOf(host),
    tuner: {
      activityTaskSlotSupplier: slotsWithin(() => host.quota()),
      workflowTaskSlotSupplier: unused,
      localActivityTaskSlotSupplier: unused,
      nexusTaskSlotSupplier: unused,
    },
    maxConcurrentActivityTaskPolls: 1,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    shutdownGraceTime: '15 seconds',
  });
  const running = worker
    .run()
    .catch((error: unknown) =>
      logger.error({ err: error }, 'This node can take no more partitions until it restarts.'),
    );
  const stopping = new AbortController();
  const offers = new Chore(
    'offer partitions to Temporal',
    () => OFFER_EVERY_MS,
    () => offerPartitions(link, host.count()),
    logger,
    stopping.signal,
  );
  return {
    reachesTemporal: () => worker.getState() === 'RUNNING' && offers.fault === undefined,
    async stop() {
      stopping.abort();
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.all([running, offers.ended]);
      await Promise.all([connection.close(), link.client.connection.close()]);
    },
  };
}
