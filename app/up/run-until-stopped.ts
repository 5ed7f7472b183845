import { once } from 'node:events';

/** Starts something, and stops it on Ctrl-C or SIGTERM. A second signal ends the process at once. */
export async function runUntilStopped(start: () => Promise<{ stop(): Promise<void> }>): Promise<never> {
  const running = await start();
  const signals = ['SIGINT', 'SIGTERM'] as const;
  await Promise.race(signals.map((signal) => once(process, signal)));
  // npm passes on a Ctrl-C that the terminal has delivered already, so only a later one is a second.
  const askedAt = Date.now();
  for (const signal of signals) process.on(signal, () => Date.now() - askedAt > 1000 && process.exit(1));
  await running.stop();
  process.exit(0);
}
