import { parentPort, workerData } from 'node:worker_threads';
import { History } from '../../knowledge/history/history.js';
import { openStore } from '../../knowledge/log/open-log.js';
import { answerCalls } from '../../knowledge/model/thread-calls.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import type { StoreLocation } from '../../knowledge/store/database.js';
import { parseWholeSite, type WholeSite } from '../../workflows/loop/site.js';
import { jobs, type JobName } from './jobs.js';

export interface JobCall {
  readonly name: JobName;
  readonly source: SiteSource;
  readonly request: unknown;
}

export type JobReply = { readonly result: unknown } | { readonly refusal: Pick<UserError, 'message' | 'kind'> };

let site: WholeSite | undefined;

answerCalls<JobCall, JobReply>(parentPort!, async ({ name, source, request }) => {
  if (site?.source.revision !== source.revision) site = parseWholeSite(source);
  const { db, log, close } = await openStore(workerData as StoreLocation);
  try {
    return { result: await jobs[name]({ site, db, history: new History(db, log) }, request as never) };
  } catch (error) {
    if (error instanceof UserError) return { refusal: { message: error.message, kind: error.kind } };
    throw error;
  } finally {
    await close();
  }
});
