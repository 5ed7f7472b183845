import { z } from 'zod';
import { parseWrittenTime, type WrittenTime } from '../../knowledge/calendar/local-time.js';
import { findingKinds } from '../../knowledge/model/finding.js';
import { planStates } from '../../knowledge/model/plan.js';
import * as q from '../../knowledge/site/quantities.js';
import { some, writtenTime } from '../../plan/dsl/events.js';

/** A time, or how long after the start. */
export type Moment = WrittenTime | { readonly afterMs: number };

const moment = q.scalar(
  'a time since the start, or a date and time',
  '10m or 2027-01-18 22:00',
  (text): Moment | undefined => {
    const afterMs = q.parseDuration(text);
    return afterMs === undefined ? parseWrittenTime(text) : afterMs >= 0 ? { afterMs } : undefined;
  },
);

export interface Bounds {
  readonly text: string;
  readonly least: number;
  readonly most: number;
}

const bounds = q.scalar('a count or a range', '4, ">= 3" or 2..5', (text): Bounds | undefined => {
  const [, sign, first, last] = /^(>=|<=|>|<)?\s*(\d+)(?:\s*\.\.\s*(\d+))?$/.exec(text) ?? [];
  if (first === undefined || (sign && last)) return undefined;
  const count = Number(first);
  const ranges = { '>=': [count, Infinity], '>': [count + 1, Infinity], '<=': [0, count], '<': [0, count - 1] };
  const [least, most] = sign ? ranges[sign as '>'] : [count, Number(last ?? first)];
  return { text, least: least!, most: most! };
});

const servers = some(z.string()).describe('names or ranges');
const by = <T>(value: z.ZodType<T>) => z.record(z.string(), value).optional();

const findingPattern = z.strictObject({
  kind: z.enum(findingKinds).optional(),
  state: z.enum(['open', 'closed']).default('open'),
  cause: z.string().optional(),
  service: z.string().optional(),
  server: z.string().optional().describe('one of those affected'),
  servers: bounds.optional(),
  resource: z.string().optional(),
  rule: z.string().optional(),
  query: z.string().optional(),
  source: z.string().optional(),
});

const planPattern = z.strictObject({
  operation: z.string().optional(),
  state: z.enum(planStates).optional(),
  servers: bounds.optional().describe('how many it changes'),
  reason: z.string().optional().describe('text in its reasons or its outcome'),
});

const expectation = z.strictObject({
  findings: some(findingPattern).optional(),
  no_findings: some(findingPattern).optional(),
  plans: some(planPattern).optional(),
  no_plans: some(planPattern).optional(),
  serving: by(bounds),
  on: servers.optional(),
  off: servers.optional(),
  notices: some(z.string()).optional().describe('text in a notice'),
});

const entry = z.strictObject({
  at: moment,
  load: by(q.amount),
  over: q.positiveDuration.optional().describe('reach that load in a straight line'),
  cost: by(q.percent),
  latency: by(q.duration),
  leak: by(q.bytes),
  silent: q.oneOrMany(z.string()).optional(),
  message: some(
    z.strictObject({
      source: z.string(),
      id: z.string().optional(),
      level: z.string().optional(),
      text: z.string().optional(),
    }),
  ).optional(),
  fail: some(
    z.strictObject({
      action: z.enum([
        'turn-on',
        'turn-off',
        'join',
        'drain',
        'provision',
        'deprovision',
        'reconfigure',
        'run',
        'restart',
        'before_off',
        'after_on',
      ]),
      server: z.string().optional(),
      times: q.positiveCount.default(Infinity),
    }),
  ).optional(),
  hold: z.strictObject({ service: z.string(), servers: q.count, for: q.positiveDuration }).optional(),
  freeze: z.strictObject({ service: z.string().optional(), for: q.positiveDuration }).optional(),
  maintenance: z.strictObject({ servers, for: q.positiveDuration.optional() }).optional(),
  run: z.string().optional(),
  parameters: by(z.string()),
  approve: z.string().optional(),
  reject: z.string().optional(),
  outage: q.positiveDuration.optional().describe('Headroom is down for this long'),
  expect: expectation
    .refine((parts) => Object.keys(parts).length > 0, 'nothing is expected; add findings, plans or serving')
    .optional(),
});

const scenario = z.strictObject({
  start: writtenTime.optional(),
  calendar: q.name.optional().describe('gives the time zone of the times written here'),
  on: q.oneOrMany(z.string()).optional().describe('the listed servers that start on; all by default'),
  members: by(q.count),
  capacity: by(q.positive),
  approvals: z.enum(['manual', 'auto']).default('manual'),
  samples: z.string().optional(),
  messages: z.string().optional(),
  timeline: z
    .array(entry)
    .refine((entries) => entries.some(({ expect }) => expect), 'this test expects nothing; add "expect" to an entry'),
});

export const scenarioFile = z.strictObject({ tests: z.record(z.string(), scenario) });

export type Scenario = z.output<typeof scenario>;
export type Entry = z.output<typeof entry>;
export type Expectation = z.output<typeof expectation>;
export type FindingPattern = z.output<typeof findingPattern>;
export type PlanPattern = z.output<typeof planPattern>;
