import { formatBytes, formatNumber, formatPercent } from '../../../knowledge/model/format.js';
import { designCost, useAt, type Costed } from '../designs.js';
import { LEAST_BYTES } from '../statistics/leak.js';
import type { Check, Comparison, Circumstances, Examined, Fault, FaultKind, Verdict } from './verdict.js';

/** A finding closes once the excess is under this share of the tolerance. */
const CLOSING = 0.7;
/** Samples for which a confirmed change needs no further proof. */
const JUST_CHANGED = 200;
/** Points of CPU. A smaller change, as on a server that is nearly idle, can wait for more proof. */
const PRESSING = 3;
const LASTING_SAMPLES = 360;

const formatUse = (resource: Costed, use: number): string =>
  resource === 'cpu' ? `${formatNumber(use)}% of CPU` : formatBytes(use);

function compareAnew(
  resource: Costed,
  { server, health }: Examined,
  { service, poolLine }: Circumstances,
): Comparison | undefined {
  const [idle, cost, load] = [health?.[resource].idle, health?.[resource].cost, health?.[resource].load];
  if (!health || !load || idle === null || cost === null) return undefined;
  const line = { idle: idle!, cost: cost! };
  const error = health[resource].error!;
  const designed = designCost(service, resource, server.hardware);
  if (designed !== undefined) {
    const reference = { idle: service.design[resource]?.idle ?? line.idle, cost: designed };
    const [whole, ofCost] = [useAt(line, load) - useAt(reference, load), (line.cost - designed) * load];
    const excess = whole * ofCost <= 0 ? 0 : Math.sign(whole) * Math.min(Math.abs(whole), Math.abs(ofCost));
    return { reference, isLearned: false, load, excess: excess / (designed * load), error: error / (designed * load) };
  }
  if (resource === 'memory') return undefined;
  const own = { idle: health.cpu.reference_idle!, cost: health.cpu.reference_cost! };
  const reference = poolLine && load < 2 * poolLine.load && load > poolLine.load / 2 ? poolLine : own;
  // With no design to say what matters, a change must be worth a point of CPU.
  const { tolerance } = service.detection;
  const work = Math.max(reference.cost * load, useAt(reference, load) / 2, tolerance > 0 ? 1 / tolerance : 0);
  return {
    reference,
    isLearned: true,
    load,
    excess: (useAt(line, load) - useAt(reference, load)) / work,
    error: error / work,
  };
}

export const compare = (resource: Costed, examined: Examined, circumstances: Circumstances): Comparison | undefined =>
  (examined.comparisons[resource] ??= compareAnew(resource, examined, circumstances));

function costFault(resource: Costed, began: number, cost: number, expected: number, isLearned: boolean): Fault {
  const excess = cost / expected - 1;
  const side = `${formatPercent(Math.abs(excess))} ${excess > 0 ? 'above' : 'below'}`;
  const basis = isLearned ? 'the usual' : 'the design value of';
  return {
    began,
    detail: `a transaction costs ${formatUse(resource, cost)}, ${side} ${basis} ${formatUse(resource, expected)}.`,
    evidence: { cost, design: expected, learned: isLearned, excess },
    severity: Math.abs(excess),
  };
}

function judgeCost(
  resource: Costed,
  side: 1 | -1,
  examined: Examined,
  circumstances: Circumstances,
  isOpen: boolean,
): Verdict {
  const { health } = examined;
  const comparison = compare(resource, examined, circumstances);
  if (!health) return 'unknown';
  if (!comparison) return health[resource].samples! > 60 ? 'clear' : 'unknown';
  const { reference, isLearned, load, error } = comparison;
  const { tolerance } = circumstances.service.detection;
  const excess = side * comparison.excess;
  const samples = health[resource].samples!;
  const isJustChanged = resource === 'cpu' && health.cpu.changed !== null && health.cpu.settled! < JUST_CHANGED;
  const isPressing = excess * reference.cost * load >= PRESSING && samples >= LASTING_SAMPLES;
  const doubt = error * (isJustChanged && isPressing ? 0.3 : 3 + 600 / samples);
  if (!isOpen) {
    const lasted = resource === 'cpu' ? health.cpu.settled! : samples;
    if (side < 0 && (isLearned || lasted < LASTING_SAMPLES || health.latency.changed !== null)) return 'clear';
    if (resource === 'memory') {
      // Growth is the leak check's affair, and a heap that is a little larger than designed is nobody's.
      const isMaterial =
        excess * reference.cost * load > Math.max(LEAST_BYTES, (tolerance / 2) * useAt(reference, load));
      if (!isMaterial || samples < LASTING_SAMPLES || health.memory.leaks || health.memory.suspicion! >= 0.5)
        return 'clear';
    }
    const isBuilding = side > 0 && resource === 'cpu' && health.cpu.suspicion! > 0.2;
    if (excess - doubt <= tolerance) return isBuilding || excess > tolerance ? 'suspect' : 'clear';
  } else if (excess < CLOSING * tolerance) return samples > 60 ? 'clear' : 'unknown';

  const line = { idle: health[resource].idle!, cost: health[resource].cost! };
  const mix = circumstances.mix[resource];
  const expected = isLearned ? Math.max(reference.cost, useAt(reference, load) / load / 2) : reference.cost;
  const cost = isLearned
    ? expected + (useAt(line, load) - useAt(reference, load)) / load
    : expected * (1 + comparison.excess);
  return costFault(resource, health[resource].since!, cost * mix, expected * mix, isLearned);
}

const nameOf = { cpu: 'CPU', memory: 'Memory' };

const driftKind = (resource: Costed): FaultKind => ({
  kind: 'cost-drift',
  resource,
  headline: `${nameOf[resource]} per transaction is up`,
  causes: ['host', 'regression'],
  patience: 24,
  followsDeploys: true,
  remark: ({ hasClasses }) =>
    hasClasses
      ? 'The mix of request classes does not explain it.'
      : 'It may be either a regression or a dearer mix of requests; request classes would tell which.',
});

const overdesignKind = (resource: Costed): FaultKind => ({
  kind: 'overdesign',
  resource,
  headline: `${nameOf[resource]} per transaction is below the design`,
  patience: LASTING_SAMPLES,
  remark: () => 'The design can be tightened: "headroom size" fits new values.',
});

export const costCheck = (resource: Costed, side: 1 | -1): Check => ({
  ...(side > 0 ? driftKind : overdesignKind)(resource),
  judge: (examined, circumstances, open) => judgeCost(resource, side, examined, circumstances, open !== undefined),
});

/** The window t-test: the confidence interval of the last W costs lies wholly on one side of the design value. */
export const tTestCheck = (resource: Costed, side: 1 | -1): Check => ({
  ...(side > 0 ? driftKind : overdesignKind)(resource),
  judge(examined, circumstances) {
    const { service, time, mix } = circumstances;
    const { moving, server } = examined;
    const { window, alpha } = service.detection;
    const designed = designCost(service, resource, server.hardware);
    const learned = designed === undefined ? compare(resource, examined, circumstances) : undefined;
    const idle = service.design[resource]?.idle ?? 0;
    const expected = learned
      ? (useAt(learned.reference, learned.load) - idle) / learned.load
      : designed! * mix[resource];
    if (!moving || !(expected > 0) || moving[resource].count! < window) return 'unknown';
    const [mean, margin] = [moving[resource].mean!, moving[resource].margin!];
    if (side * (mean - expected) <= margin) return 'clear';
    const fault = costFault(resource, time - window * service.interval, mean, expected, learned !== undefined);
    return { ...fault, evidence: { ...fault.evidence, low: mean - margin, high: mean + margin, window, alpha } };
  },
});
