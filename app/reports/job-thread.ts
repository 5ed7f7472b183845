import { parentPort, workerData } from 'node:worker_threads';
import { History } from '../../knowledge/history/history.js';
import { openStore } from '../../knowledge/log/open-log.js';
import { answerCalls } from '../../knowledge/model/thread-calls.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import type { StoreLocation } from '../../knowledge/store/database.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { jobs, type JobName } from './jobs.js';

export interface JobCall {
  readonly name: JobName;
  readonly source: SiteSource;
  readonly request: unknown;
}

export type JobReply = { readonly result: unknown } | { readonly refusal: Pick<UserError, 'message' | 'kind'> };

let parsed: WholeSite | undefined;

async function siteOf(source: SiteSource): Promise<WholeSite> {
  if (parsed?.source.revision !== source.revision)
    parsed = (await import('../../workflows/loop/site.js')).parseWholeSite(source);
  return parsed;
}

answerCalls<JobCall, JobReply>(parentPort!, async ({ name, source, request }) => {
  const { db, log, close } = await openStore(workerData as StoreLocation);
  try {
    const context = { source, site: () => siteOf(source), db, history: new History(db, log) };
    return { result: await jobs[name](context, request as never) };
  } catch (error) {
    if (error instanceof UserError) return { refusal: { message: error.message, kind: error.kind } };
    throw error;
  } finally {
    await close();
  }
});
