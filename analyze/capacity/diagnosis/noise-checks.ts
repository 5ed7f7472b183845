import { formatDuration, formatNumber, formatPercent } from '../../../knowledge/model/format.js';
import type { Costed } from '../designs.js';
import type { Check, Verdict } from './verdict.js';

/** Intervals for which a spike, which is over by the time it is known, stays open. */
const SPIKE_SHOWN = 6;
/** Recent variance, as a multiple of the usual one, that opens and that closes a finding. */
const UNREST = { opens: 3.8, closes: 1.6 };

export const spikeCheck: Check = {
  kind: 'spike',
  resource: 'cpu',
  headline: 'CPU spiked',
  judge({ health }, { service, time }) {
    if (!health?.cpu.spike_ended || time - health.cpu.spike_ended >= SPIKE_SHOWN * service.interval) return 'clear';
    const [began, height] = [health.cpu.spike_began!, health.cpu.spike_height!];
    const lastedMs = health.cpu.spike_ended - began;
    return {
      began,
      detail: `it was up to ${formatNumber(height)} points above what the load explains, for ${formatDuration(lastedMs)}.`,
      evidence: { height, seconds: lastedMs / 1000 },
      severity: height,
    };
  },
};

/** Against the stated limit, in the moving window; with none, CPU against the server's own usual variance. */
export const unstableCheck = (resource: Costed): Check => ({
  kind: 'unstable',
  resource,
  headline: `${resource === 'cpu' ? 'CPU' : 'Memory'} per transaction is unsteady`,
  causes: ['host', 'regression'],
  patience: 60,
  followsDeploys: true,
  judge({ health, moving }, { service, time }, open): Verdict {
    const { variation_limit: limit, window } = service.detection;
    if (limit === undefined && resource === 'memory') return 'clear';
    if (!health || !moving?.[resource].mean || moving[resource].count! < window / 2) return 'unknown';
    const variance = moving[resource].variance!;
    const variation = Math.sqrt(variance) / Math.abs(moving[resource].mean!);
    const began = time - window * service.interval;
    const varies = `it varies by ${formatPercent(variation)} of its mean`;
    if (limit !== undefined) {
      // Near zero load the ratio is all noise, and the memory of a heap is no cost per transaction.
      if (moving.load! < 0.25 * health[resource].load!) return 'unknown';
      if (resource === 'memory' && service.design.memory?.per_transaction === undefined) return 'clear';
      if (variation <= (open ? 0.8 : 1) * limit) return variation > 0.8 * limit ? 'suspect' : 'clear';
      const detail = `${varies}, above the limit of ${formatPercent(limit)}.`;
      return { began, detail, evidence: { variance, variation, limit }, severity: variation };
    }
    const unrest = health.cpu.unrest;
    if (unrest === null) return 'unknown';
    const isUnsteady = open
      ? unrest > UNREST.closes
      : unrest > UNREST.opens && variation > 2 * service.detection.tolerance;
    if (!isUnsteady) return unrest > 2 ? 'suspect' : 'clear';
    const usual = health.cpu.noise! / Math.abs(moving.cpu.mean! * health.cpu.load!);
    const detail = `${varies}, where ${formatPercent(usual)} is usual.`;
    return { began, detail, evidence: { variance, variation, usual }, severity: variation };
  },
});
