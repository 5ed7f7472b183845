import { plainName } from './labels.js';
import {
  mappingOf,
  measureNames,
  type MetricsSettings,
  presetNames,
  type MeasureName,
  type MeasureSettings,
  type PresetName,
  type Where,
} from './settings.js';

/** Some of a server's series, reduced to one number. */
export interface Term {
  /** Names it in logged points, so it must not depend on the order of settings. */
  readonly id: string;
  /** The metric's spellings. Empty for a PromQL expression. */
  readonly names: readonly string[];
  readonly expression?: string;
  readonly isRate: boolean;
  readonly combine: 'sum' | 'average';
  readonly where: readonly Where[];
}

interface Formula {
  readonly terms: readonly Term[];
  /** From each term's total, which is NaN where no series gave it. */
  value(totals: ArrayLike<number>, cores: number): number;
  readonly needsCores?: boolean;
}

/** How one measure of a service's samples comes from outside metrics, whether they are pushed or asked for. */
export interface Measure extends Formula {
  readonly name: MeasureName;
  /** What the site says, for people. */
  readonly source: string;
  /** The labels that may name the server, in order. */
  readonly serverLabels: readonly string[];
  readonly classLabel?: string;
}

const term =
  (isRate: boolean) =>
  (names: string, where: Where = {}, combine: Term['combine'] = 'sum'): Term => ({
    id: [
      names.split(' ')[0],
      ...Object.entries(where).map(([label, value]) => `${label}=${JSON.stringify(value)}`),
    ].join(' '),
    names: names.split(' ').map(plainName),
    isRate,
    combine,
    where: [where],
  });
const rate = term(true);
const gauge = term(false);

const direct = (only: Term): Formula => ({ terms: [only], value: (totals) => totals[0]! });
const ratio = (above: Term, below: Term): Formula => ({
  terms: [above, below],
  value: (totals) => totals[0]! / totals[1]!,
});
const shareOfCores = (seconds: Term): Formula => ({
  terms: [seconds],
  value: (totals, cores) => (100 * totals[0]!) / cores,
  needsCores: true,
});
const busy = (idleShare: number): number => Math.max(0, 100 * (1 - idleShare));
const firstKnown = (...values: number[]): number => values.find((value) => !Number.isNaN(value)) ?? NaN;

// cAdvisor also reports each pod's total and its sandbox, which would count everything twice.
const containers: Where = { container: { not: ['', 'POD'] } };
const requests = rate('http_server_request_duration_seconds_count http_server_request_duration_count');
const systemTime = 'system_cpu_time_seconds_total system_cpu_time';
const systemMemory = 'system_memory_usage_bytes system_memory_usage';

const presets: Record<PresetName, Partial<Record<MeasureName, Formula>>> = {
  node_exporter: {
    cpu: {
      terms: [rate('node_cpu_seconds_total', { mode: ['idle'] }, 'average')],
      value: (totals) => busy(totals[0]!),
    },
    memory: {
      terms: [
        gauge('node_memory_MemTotal_bytes', {}, 'average'),
        gauge('node_memory_MemAvailable_bytes', {}, 'average'),
      ],
      value: (totals) => totals[0]! - totals[1]!,
    },
  },
  cadvisor: {
    cpu: shareOfCores(rate('container_cpu_usage_seconds_total', containers)),
    memory: direct(gauge('container_memory_working_set_bytes', containers)),
  },
  process: {
    cpu: shareOfCores(rate('process_cpu_seconds_total')),
    memory: direct(gauge('process_resident_memory_bytes')),
  },
  opentelemetry: {
    transactions: direct(requests),
    latency: ratio(rate('http_server_request_duration_seconds_sum http_server_request_duration_sum'), requests),
    cpu: {
      terms: [
        rate(systemTime),
        rate(systemTime, { state: ['idle'] }),
        rate(systemTime, { cpu_mode: ['idle'] }),
        rate(systemTime, { system_cpu_state: ['idle'] }),
        rate('k8s_pod_cpu_time_seconds_total k8s_pod_cpu_time'),
        rate('process_cpu_time_seconds_total process_cpu_time'),
      ],
      value: (t, cores) =>
        firstKnown(busy(firstKnown(t[1]!, t[2]!, t[3]!) / t[0]!), (100 * firstKnown(t[4]!, t[5]!)) / cores),
    },
    memory: {
      terms: [
        gauge(systemMemory, { state: ['used'] }),
        gauge(systemMemory, { system_memory_state: ['used'] }),
        gauge('k8s_pod_memory_working_set_bytes k8s_pod_memory_working_set'),
        gauge('process_memory_usage_bytes process_memory_usage'),
      ],
      value: (t) => firstKnown(t[0]!, t[1]!, t[2]!, t[3]!),
    },
  },
};

export const presetGives = (preset: PresetName, measure: MeasureName): boolean =>
  presets[preset][measure] !== undefined;
export const isPreset = (text: string): text is PresetName => (presetNames as readonly string[]).includes(text);

const USUAL_SERVER_LABELS = ['instance', 'pod', 'host_name', 'k8s_pod_name', 'service_instance_id'];

function formulaOf(name: MeasureName, settings: MeasureSettings): [Formula | undefined, source: string] {
  if (typeof settings === 'string') {
    if (isPreset(settings)) return [presets[settings][name], settings];
    const combine = name === 'cpu' || name === 'latency' ? 'average' : 'sum';
    return [direct({ id: settings, names: [], expression: settings, isRate: false, combine, where: [] }), settings];
  }
  if ('preset' in settings) return [presets[settings.preset][name], settings.preset];
  if ('rate' in settings) return [direct(rate(settings.rate, {}, settings.combine)), `the rate of ${settings.rate}`];
  if ('gauge' in settings) return [direct(gauge(settings.gauge, {}, settings.combine)), settings.gauge];
  return [ratio(rate(`${settings.mean}_sum`), rate(`${settings.mean}_count`)), `the mean of ${settings.mean}`];
}

/** The measures that a service's `metrics` give. */
export function measuresOf(service: { readonly metrics?: 'none' | MetricsSettings }): Measure[] {
  const mapping = mappingOf(service);
  if (!mapping) return [];
  return measureNames.flatMap((name): Measure[] => {
    const settings = mapping[name] ?? mapping.preset;
    if (settings === undefined) return [];
    const [formula, source] = formulaOf(name, settings);
    if (!formula) return [];
    const {
      where = {},
      scale = 1,
      server_label: label = mapping.server_label,
    } = typeof settings === 'string' ? {} : settings;
    return [
      {
        name,
        source,
        needsCores: formula.needsCores,
        serverLabels: label === undefined ? USUAL_SERVER_LABELS : [plainName(label)],
        classLabel: name === 'transactions' && mapping.class_label ? plainName(mapping.class_label) : undefined,
        terms: formula.terms.map((own) => ({
          ...own,
          id: `${name} ${own.id}`,
          where: [...own.where, mapping.where, where],
        })),
        value(totals, cores) {
          const value = scale * formula.value(totals, cores);
          return value >= 0 && value < Infinity ? value : NaN;
        },
      },
    ];
  });
}
