import { breakEvenMs } from '../../knowledge/energy/power-curve.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { dpm, hpa, targetTracking, type Scaler } from './baselines.js';
import { peakMinute } from './demand.js';
import type { PolicyName } from './policy-names.js';
import { replayCounts, type Replay } from './replay.js';
import { operationsOn, replayOperations } from './replay-operations.js';
import type { Trial } from './trial.js';

function replayNeed(trial: Trial): Replay {
  const { demand, capacityPerServer, slowest } = trial;
  const policy = trial.newPolicy();
  const [bootMs, breakEven] = [slowest.boot, breakEvenMs(slowest)];
  const wanted = (needed: number): number => trial.wanted(needed);
  return replayCounts(trial, trial.wanted(trial.firstNeed), (minute, { powered, serving, servingSize }) => {
    const supply = {
      serving,
      servingSize,
      starting: powered - serving,
      unobserved: 0,
      bootMs,
      breakEvenMs: breakEven,
      wanted,
    };
    const time = demand.start + minute * MINUTE_MS;
    const { need } = policy.observe({ time, load: demand.loads[minute]!, capacityPerServer, supply });
    return need.fresh ? need.wanted! : Math.max(powered, need.wanted ?? 0);
  });
}

/** A baseline keeps the same reserve and limits as Headroom, and like it holds still through a gap. */
export function replayScaler(trial: Trial, scaler: Scaler): Replay {
  return replayCounts(trial, trial.wanted(trial.firstNeed), (minute, { powered }) => {
    const load = trial.demand.loads[minute]!;
    return load >= 0 ? trial.wanted(scaler(load / trial.capacityPerServer)) : powered;
  });
}

function serversForPeak(trial: Trial, from: number, to: number): number {
  const { loads } = trial.demand;
  const peak = loads[peakMinute(loads, from, to)] || 0;
  return trial.wanted(Math.ceil(peak / trial.capacityPerServer));
}

export function replayPolicy(trial: Trial, policy: PolicyName, target: number): Replay {
  switch (policy) {
    case 'headroom':
      return operationsOn(trial).length > 0 ? replayOperations(trial) : replayNeed(trial);
    case 'hpa':
      return replayScaler(trial, hpa(trial.firstNeed, target));
    case 'target-tracking':
      return replayScaler(trial, targetTracking(trial.firstNeed, target));
    case 'dpm':
      return replayScaler(trial, dpm(trial.firstNeed));
    case 'always-on': {
      const count = serversForPeak(trial, 0, Infinity);
      return replayCounts(trial, count, () => count);
    }
    case 'oracle': {
      const foreseen = (minute: number): number => serversForPeak(trial, minute, minute + trial.bootMinutes + 1);
      return replayCounts(trial, foreseen(0), (minute) => foreseen(minute + 1));
    }
  }
}
