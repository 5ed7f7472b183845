import { workerData } from 'node:worker_threads';
import { followLog, type FollowerThreadData } from './follow.js';
import { Progress } from './progress.js';
import { siteQueries } from './site-queries.js';

const { progress: memory, suspensions } = workerData as FollowerThreadData;
const progress = new Progress(memory);

await followLog(siteQueries({ suspensions, running: (mark) => (progress.query = mark) }));
