import type { Cause, Condition, FindingKind, PlanState, Resource, ServiceSummary } from '../../app/api/types.js';

export type Tone = 'plain' | 'info' | 'good' | 'warn' | 'bad';

export const findingTones: Record<FindingKind, Tone> = {
  shortage: 'bad',
  exhaustion: 'bad',
  leak: 'bad',
  silent: 'warn',
  'cost-drift': 'warn',
  slowdown: 'warn',
  spike: 'warn',
  unstable: 'warn',
  imbalance: 'warn',
  message: 'warn',
  resemblance: 'warn',
  query: 'warn',
  surplus: 'info',
  overdesign: 'info',
};

export const planTones: Record<PlanState, Tone> = {
  'awaiting-approval': 'warn',
  running: 'info',
  succeeded: 'good',
  failed: 'bad',
  'rolled-back': 'bad',
  blocked: 'warn',
  rejected: 'plain',
  expired: 'plain',
  superseded: 'plain',
  cancelled: 'plain',
  shadow: 'plain',
};

export const conditions: Record<Condition, { label: string; tone: Tone }> = {
  serving: { label: 'Serving', tone: 'good' },
  standby: { label: 'Not serving', tone: 'info' },
  off: { label: 'Off', tone: 'plain' },
  silent: { label: 'No data', tone: 'warn' },
  maintenance: { label: 'Maintenance', tone: 'info' },
};

export const causes: Record<Cause, { label: string; meaning: string }> = {
  demand: { label: 'Demand', meaning: 'The load has changed, and each transaction costs what the design says.' },
  leak: { label: 'A leak', meaning: 'Use grows with time and not with load, so more servers would not help.' },
  regression: { label: 'A regression', meaning: 'Transactions cost more than designed, on every server.' },
  mix: {
    label: 'The request mix',
    meaning: 'Dearer kinds of request have become more common, each at its usual cost.',
  },
  host: { label: 'One host', meaning: 'One server behaves unlike its peers.' },
  dependency: { label: 'A dependency', meaning: 'The service is waiting for another, so growing it would not help.' },
};

export const resources: Record<Resource, string> = {
  cpu: 'CPU',
  memory: 'Memory',
  transactions: 'Transactions',
  latency: 'Latency',
};

export function headroomTone({ headroom, findings }: ServiceSummary): Tone {
  if (headroom === null) return 'plain';
  return headroom < 0.1 ? 'bad' : headroom < 0.25 || findings.shortage ? 'warn' : 'good';
}
