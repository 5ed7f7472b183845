import { z } from 'zod';
import { DAY_MS } from '../../knowledge/model/time.js';
import * as q from '../../knowledge/site/quantities.js';
import { secret, textOrSecret } from '../../knowledge/site/secret.js';

export const measureNames = ['transactions', 'cpu', 'memory', 'latency', 'users'] as const;
export type MeasureName = (typeof measureNames)[number];

export const presetNames = ['node_exporter', 'cadvisor', 'opentelemetry', 'process'] as const;
export type PresetName = (typeof presetNames)[number];

const values = q.oneOrMany(z.string());
const condition = z.union([values, z.strictObject({ not: values }), z.strictObject({ matches: z.string() })]);
const where = z.record(z.string(), condition);
export type Where = z.output<typeof where>;

const selection = { where: where.default({}), scale: q.positive.default(1), server_label: z.string().optional() };
const combine = z.enum(['sum', 'average']).default('sum');

const measure = z.union([
  z.string().min(1),
  z.strictObject({ rate: z.string(), combine, ...selection }),
  z.strictObject({ gauge: z.string(), combine, ...selection }),
  z.strictObject({ mean: z.string(), ...selection }),
  z.strictObject({ preset: z.enum(presetNames), ...selection }),
]);
export type MeasureSettings = z.output<typeof measure>;

const url = q.scalar('an http or https address without a password', 'https://prometheus.example.com', (text) => {
  if (!URL.canParse(text)) return undefined;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password ? text : undefined;
});

const connection = z.strictObject({
  url,
  token: secret.optional(),
  user: z.string().optional(),
  password: secret.optional(),
  headers: z.record(z.string(), textOrSecret).optional(),
});
export type PrometheusConnection = z.output<typeof connection>;

const mapping = z.strictObject({
  /** With it Headroom asks; without it Headroom waits for remote write or OTLP. */
  prometheus: z.union([url.transform((url): PrometheusConnection => ({ url })), connection]).optional(),
  backfill: q.duration.default(28 * DAY_MS),
  /** What Prometheus takes a rate over. It must span two scrapes. */
  window: q.positiveDuration.default(120_000),
  server_label: z.string().optional(),
  class_label: z.string().optional(),
  where: where.default({}),
  /** Gives each measure that it knows and that is not set. */
  preset: z.enum(presetNames).optional(),
  transactions: measure.optional(),
  cpu: measure.optional(),
  memory: measure.optional(),
  latency: measure.optional(),
  users: measure.optional(),
});
export type MetricsSettings = z.output<typeof mapping>;

export const metricsSettings = z.union([z.literal('none'), mapping]);

export const mappingOf = ({ metrics }: { readonly metrics?: 'none' | MetricsSettings }): MetricsSettings | undefined =>
  metrics === 'none' ? undefined : metrics;
