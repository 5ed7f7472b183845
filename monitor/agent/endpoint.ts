import { UserError } from '../../knowledge/model/user-error.js';
import { exchange } from '../http.js';
import { parseExposition, type ExposedSeries } from '../metrics/exposition.js';
import { boundedClass, counterIncrease, labelTest, metricKey, type Labels } from '../metrics/labels.js';

export interface EndpointSettings {
  readonly url: URL;
  /** Selectors such as `http_requests_total{code!="404"}`. A counter gives its rate, and a gauge its value. */
  readonly transactions?: string;
  readonly memory?: string;
  readonly users?: string;
  /** A histogram or summary in seconds. */
  readonly latency?: string;
  readonly classLabel?: string;
}

export interface EndpointReading {
  readonly measures: Partial<Record<'transactions' | 'memory' | 'users' | 'latency', number>>;
  readonly classes: ReadonlyMap<string, number>;
  /** The selectors that no series matched. */
  readonly unmatched: readonly string[];
}

/** A counter may be missing from some scrapes, as when one of an exporter's collectors fails. */
const REMEMBER_MS = 3_600_000;

function parseSelector(selector: string, suffix = ''): { key: string; test: (labels: Labels) => boolean } {
  const [, name, body = ''] = /^\s*([\w:.]+)\s*(?:\{(.*)\})?\s*$/s.exec(selector) ?? [];
  const matchers = [...body.matchAll(/\s*([\w.]+)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,"]+))\s*,?/gy)];
  if (name === undefined || matchers.map(([text]) => text).join('') !== body) {
    throw new UserError(`"${selector}" is not a metric selector; write it like http_requests_total{code!="404"}.`);
  }
  const tests = matchers.map(([, label, operator, quoted, bare]) => {
    const value = quoted?.replace(/\\(["\\])/g, '$1') ?? bare!;
    const test = labelTest({ [label!]: operator!.endsWith('~') ? { matches: value } : [value] });
    return (labels: Labels) => test(labels) !== operator!.startsWith('!');
  });
  return { key: metricKey(name + suffix), test: (labels) => tests.every((test) => test(labels)) };
}

/** Turns successive scrapes of an application's metrics into load, latency and memory. */
export class Endpoint {
  private readonly selectors;
  private readonly counters = new Map<string, { readonly value: number; readonly at: number }>();
  private readAt: number | undefined;

  constructor(private readonly settings: EndpointSettings) {
    const { transactions, memory, users, latency } = settings;
    const chosen = [
      ['transactions', transactions, ''],
      ['memory', memory, ''],
      ['users', users, ''],
      ['seconds', latency, '_sum'],
      ['timed', latency, '_count'],
    ] as const;
    this.selectors = chosen.flatMap(([part, text, suffix]) =>
      text ? [{ part, text, ...parseSelector(text, suffix) }] : [],
    );
  }

  async scrape(timeoutMs: number): Promise<EndpointReading> {
    const headers = { accept: 'text/plain;version=0.0.4, application/openmetrics-text;q=0.5' };
    const { status, text } = await exchange(this.settings.url, { headers, timeoutMs, maxBytes: 16e6 });
    if (status !== 200) throw new Error(`it answered ${status}`);
    return this.read(text, performance.now());
  }

  read(text: string, now: number): EndpointReading {
    const wanted = (name: string): boolean => this.selectors.some(({ key }) => name.startsWith(key));
    const series = [...parseExposition(text, wanted)];
    const counters = new Map<string, number>();
    const totals = new Map<string, number>();
    const classes = new Map<string, number>();
    const unmatched = new Set<string>();

    const amountOf = ({ id, value, isCounter }: ExposedSeries): number => {
      if (!isCounter) return value;
      counters.set(id, value);
      // A new series has counted up from zero since the last scrape.
      const before = this.counters.get(id) ?? { value: 0, at: this.readAt ?? NaN };
      return (1000 * counterIncrease(before.value, value)) / (now - before.at);
    };

    for (const { part, text, key, test } of this.selectors) {
      const matched = series.filter(({ name, labels }) => metricKey(name) === key && test(labels));
      if (matched.length === 0) unmatched.add(text);
      for (const one of matched) {
        const amount = amountOf(one);
        totals.set(part, (totals.get(part) ?? 0) + amount);
        const name = part === 'transactions' && one.labels.get(this.settings.classLabel ?? '');
        if (!name || !Number.isFinite(amount)) continue;
        const group = boundedClass(name, classes);
        classes.set(group, (classes.get(group) ?? 0) + amount);
      }
    }
    // After a scrape with a counter unreadable, the next is compared with the last good one.
    if ([...counters.values()].every(Number.isFinite) && counters.size > 0) {
      for (const [id, value] of counters) this.counters.set(id, { value, at: now });
      for (const [id, { at }] of this.counters) if (now - at > REMEMBER_MS) this.counters.delete(id);
      this.readAt = now;
    }
    const latency = totals.get('seconds')! / totals.get('timed')!;
    const measures = {
      transactions: totals.get('transactions'),
      memory: totals.get('memory'),
      users: totals.get('users'),
      latency,
    };
    return {
      measures: Object.fromEntries(Object.entries(measures).filter(([, value]) => Number.isFinite(value))),
      classes,
      unmatched: [...unmatched],
    };
  }
}
