import type { Intake } from '../../knowledge/log/intake.js';
import { formatDuration } from '../../knowledge/model/format.js';

const TICK_MS = 500;
const MAX_LAG_MS = 300_000;

/** How far the analysis trails the log. Time in which nothing was logged does not count. */
export function lagOf(intake: Intake, received: number, startedAt: number): number {
  return Math.max(0, intake.lastCommit - Math.max(received, startedAt));
}

/** Logs the clock while nothing else arrives, and pushes back on senders while the analysis is far behind. */
export function startPulse(intake: Intake, lag: () => number, isShared: boolean): { stop(): void } {
  let isTicking = false;
  const timer = setInterval(() => {
    const lagMs = lag();
    intake.pressure = lagMs > MAX_LAG_MS ? `the analysis is ${formatDuration(lagMs)} behind` : undefined;
    // Rows move time only in the partitions that they go to.
    const isNeedless = !isShared && Math.abs(Date.now() - intake.lastCommit) < TICK_MS / 2;
    // With no ticks, the analysis takes the refusal for Headroom's own outage and not for silent servers.
    if (intake.pressure || isTicking || isNeedless) return;
    isTicking = true;
    // The intake keeps the failure, and /readyz reports it.
    void intake
      .record({ kind: 'tick' })
      .catch(() => {})
      .finally(() => (isTicking = false));
  }, TICK_MS);
  return { stop: () => clearInterval(timer) };
}
