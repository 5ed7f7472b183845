import { parentPort, workerData } from 'node:worker_threads';
import { answerCalls } from '../model/thread-calls.js';
import { SqliteConnection, type Statement } from './sqlite-connection.js';

const connection = new SqliteConnection(workerData as string);

answerCalls(parentPort!, (request: Statement | 'close') =>
  request === 'close' ? connection.close() : connection.run(request),
);
