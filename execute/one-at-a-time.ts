const queues = new Map<string, Promise<unknown>>();

/** Runs work after all earlier work on the same thing has ended. */
export async function oneAtATime<T>(thing: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(thing) ?? Promise.resolve()).then(work, work);
  queues.set(thing, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(thing) === turn) queues.delete(thing);
  }
}
