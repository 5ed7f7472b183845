import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until the probe gives a truthy value, and returns it. A probe that throws is tried again. */
export async function waitFor(what, probe, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  let cause;
  while (Date.now() < deadline) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(100);
  }
  throw new Error(`Gave up waiting for ${what}.`, { cause });
}
