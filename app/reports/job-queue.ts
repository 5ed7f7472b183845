import { Worker } from 'node:worker_threads';
import { builtFile } from '../../knowledge/model/built-file.js';
import { formatDuration } from '../../knowledge/model/format.js';
import { callThread } from '../../knowledge/model/thread-calls.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Call } from '../api/route.js';
import type { AppContext } from '../context.js';
import type { JobCall, JobReply } from './job-thread.js';
import type { JobName, JobRequest, JobResult } from './jobs.js';

const MOST_WAITING = 8;
const IDLE_MS = 120_000;

/** Runs jobs one at a time in a thread, which starts when it is needed and ends when it has been idle a while. */
export class JobQueue {
  #thread: { readonly worker: Worker; readonly call: (job: JobCall) => Promise<JobReply> } | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly limits: { readonly longestMs: number; readonly heapMb?: number } = { longestMs: 300_000 },
  ) {}

  /** A job whose caller has gone by its turn is not run. */
  run<Name extends JobName>(
    { context, response }: Pick<Call, 'context' | 'response'>,
    name: Name,
    request: JobRequest<Name>,
  ): Promise<JobResult<Name>> {
    if (this.#waiting >= MOST_WAITING)
      throw new UserError('Other reports are being worked out; ask again shortly.', 'unavailable');
    this.#waiting++;
    const result = this.#last.then(async () => {
      if (response.closed) throw new UserError('The caller has gone.', 'unavailable');
      const reply = await this.#call(context, { name, source: context.site().source, request });
      if ('refusal' in reply) throw new UserError(reply.refusal.message, reply.refusal.kind);
      return reply.result as JobResult<Name>;
    });
    this.#last = result.catch(() => {}).then(() => this.#waiting--);
    return result;
  }

  async #call({ store }: AppContext, job: JobCall): Promise<JobReply> {
    if (!this.#thread) {
      const worker = new Worker(builtFile('app/reports/job-thread.js'), {
        workerData: store,
        resourceLimits: { maxOldGenerationSizeMb: this.limits.heapMb },
      });
      this.#thread = { worker, call: callThread(worker) };
      worker.unref();
    }
    const began = Date.now();
    this.#endThreadAfter(this.limits.longestMs);
    try {
      const reply = await this.#thread.call(job);
      this.#endThreadAfter(IDLE_MS);
      return reply;
    } catch (error) {
      this.#endThread();
      const isTooBig = (error as NodeJS.ErrnoException).code === 'ERR_WORKER_OUT_OF_MEMORY';
      if (!isTooBig && Date.now() - began < this.limits.longestMs) throw error;
      const excess = isTooBig ? 'too much memory' : `over ${formatDuration(this.limits.longestMs)}`;
      throw new UserError(
        `That took ${excess}; ask for a shorter time, or run the command on the site's folder.`,
        'too-large',
      );
    }
  }

  #endThreadAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#endThread(), ms).unref();
  }

  #endThread(): void {
    void this.#thread?.worker.terminate();
    this.#thread = undefined;
  }
}
