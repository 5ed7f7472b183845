import { proxyActivities, workflowInfo } from '@temporalio/workflow';

export const partitionQueue = (taskQueue: string): string => `${taskQueue}-partitions`;

export interface PartitionActivities {
  /** Never succeeds: it fails to hand the partition back. */
  analysePartition(partition: number): Promise<void>;
}

export async function partitionWorkflow(partition: number): Promise<void> {
  // Each retry is a placement. A paused node's open poll can swallow one, so a takeover may take two timeouts.
  const { analysePartition } = proxyActivities<PartitionActivities>({
    taskQueue: partitionQueue(workflowInfo().taskQueue),
    startToCloseTimeout: '365 days',
    heartbeatTimeout: '4 seconds',
    retry: { initialInterval: '100 milliseconds', backoffCoefficient: 1 },
  });
  await analysePartition(partition);
}
