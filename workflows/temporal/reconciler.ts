import { WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import type { Database } from '../../knowledge/store/database.js';
import { readOutbox, removeFromOutbox } from '../../knowledge/store/outbox.js';
import type { Loop } from '../loop/loop.js';
import { TIMERS } from '../loop/records.js';
import type { TemporalLink } from './connection.js';
import type { Installation } from './installation.js';

const CALL_TIMEOUT_MS = 10_000;
const PARALLEL_CALLS = 8;

/** Makes Temporal's workflows match the store, which is the truth. */
export class Reconciler {
  constructor(
    private readonly db: Database,
    private readonly loop: Loop,
    private readonly link: TemporalLink & Installation,
    private readonly signal: AbortSignal,
  ) {}

  /** True if there may be more. */
  async deliverWakes(): Promise<boolean> {
    const items = await readOutbox<string>(this.db, 'wake');
    await pLimit(PARALLEL_CALLS).map(new Set(items.map(({ body }) => body)), (name) => this.wake(name));
    await removeFromOutbox(
      this.db,
      items.map(({ id }) => id),
    );
    return items.length > 0;
  }

  /** A workflow that is started again finds its place in the store, so starting one too many does no harm. */
  async wake(name: string): Promise<void> {
    const [type, args] = name === TIMERS ? ['timersWorkflow', []] : ['planWorkflow', [name]];
    const options = { workflowId: this.link.workflowId(name), taskQueue: this.link.taskQueue, args, signal: 'nudge' };
    await this.#call(() => this.link.client.workflow.signalWithStart(type, options));
  }

  /** Starts the workflows that are missing. A plan whose workflow was ended from outside fails, and is undone. */
  async restoreWorkflows(): Promise<void> {
    const names = await this.loop.transact(async ({ records }) => [
      TIMERS,
      ...(await records.shelf('plan_requests').all()).keys(),
      ...(await records.openPlans()).map(({ plan }) => plan.id),
    ]);
    await pLimit(PARALLEL_CALLS).map(names, async (name) => {
      const status = await this.#statusOf(name);
      if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return;
      if (status !== undefined && status !== 'COMPLETED') await this.#fail(name, status);
      await this.wake(name);
    });
  }

  async #statusOf(name: string): Promise<string | undefined> {
    try {
      const handle = this.link.client.workflow.getHandle(this.link.workflowId(name));
      return (await this.#call(() => handle.describe())).status.name;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }

  #fail(id: string, status: string): Promise<void> {
    return this.loop.transact(async ({ records }) => {
      const record = await records.plan(id);
      if (record?.status.state !== 'running' || record.status.startedAt === undefined || record.status.stop) return;
      record.status.stop = {
        cause: 'failure',
        reason: `Its workflow was ended in Temporal (${status.toLowerCase()})`,
        undo: 'all',
      };
      await records.saveStatus(record);
    });
  }

  #call<T>(request: () => Promise<T>): Promise<T> {
    const { client } = this.link;
    return client.withAbortSignal(this.signal, () => client.withDeadline(Date.now() + CALL_TIMEOUT_MS, request));
  }
}
