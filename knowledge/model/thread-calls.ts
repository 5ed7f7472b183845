import type { MessagePort, Worker } from 'node:worker_threads';

interface Reply {
  readonly id: number;
  readonly result?: unknown;
  readonly failure?: { readonly message: string; readonly code?: unknown; readonly errcode?: number };
}

/** Calls the function that a thread gave to `answerCalls`. Calls fail once the thread has ended. */
export function callThread<Request, Result>(worker: Worker): (request: Request) => Promise<Result> {
  const waiting = new Map<number, { resolve(result: Result): void; reject(error: Error): void }>();
  let lastId = 0;
  let ended: Error | undefined;
  const end = (error: Error): void => {
    ended ??= error;
    for (const { reject } of waiting.values()) reject(ended);
    waiting.clear();
  };
  worker.on('error', end).on('exit', () => end(new Error('The thread has ended.')));
  worker.on('message', ({ id, result, failure }: Reply) => {
    if (failure) waiting.get(id)?.reject(Object.assign(new Error(failure.message), failure));
    else waiting.get(id)?.resolve(result as Result);
    waiting.delete(id);
  });
  return (request) =>
    new Promise((resolve, reject) => {
      if (ended) return reject(ended);
      waiting.set(++lastId, { resolve, reject });
      worker.postMessage({ id: lastId, request });
    });
}

export function answerCalls<Request, Result>(
  port: MessagePort,
  answer: (request: Request) => Result | Promise<Result>,
): void {
  port.on('message', async ({ id, request }: { id: number; request: Request }) => {
    try {
      port.postMessage({ id, result: await answer(request) } satisfies Reply);
    } catch (error) {
      const { message, code, errcode } = error as NonNullable<Reply['failure']>;
      port.postMessage({ id, failure: { message, code, errcode } } satisfies Reply);
    }
  });
}
