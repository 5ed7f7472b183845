import type { ColumnKinds } from '../../analyze/cql/batch.js';

export interface StreamShape {
  /** Every stream has `time`, in epoch milliseconds. */
  readonly columns: ColumnKinds;
  /** The text column that says whom a row is about. It is never NULL. */
  readonly key: string;
}

/** The streams that anyone with an ingest token can send. */
export const inputStreams = {
  /** `cpu` is in percent of the server, `memory` in bytes and `latency` in seconds. */
  samples: {
    key: 'server',
    columns: {
      time: 'number',
      server: 'text',
      transactions: 'number',
      cpu: 'number',
      memory: 'number',
      latency: 'number',
      users: 'number',
    },
  },
  classes: { key: 'server', columns: { time: 'number', server: 'text', class: 'text', transactions: 'number' } },
  messages: { key: 'source', columns: { time: 'number', source: 'text', id: 'text', level: 'text', text: 'text' } },
  deploys: { key: 'service', columns: { time: 'number', service: 'text', version: 'text', note: 'text' } },
} as const satisfies Record<string, StreamShape>;

export type InputStream = keyof typeof inputStreams;

/** What the analysis says of each service, a row an interval. Costs are per transaction, with the idle cost taken off. */
export const serviceStream = {
  key: 'service',
  columns: {
    time: 'number',
    service: 'text',
    transactions: 'number',
    users: 'number',
    cpu: 'number',
    memory: 'number',
    latency: 'number',
    cpu_cost: 'number',
    memory_cost: 'number',
    reporting: 'number',
    serving: 'number',
    capacity: 'number',
    forecast: 'number',
    forecast_low: 'number',
    forecast_high: 'number',
  },
} as const satisfies StreamShape;

/** The streams that history keeps. */
export const storedStreams: Readonly<Record<string, StreamShape>> = { ...inputStreams, services: serviceStream };

/** History also keeps the streams that a site declares, under names that begin with this. They have no key. */
export const SITE_STREAM_PREFIX = 'site/';
export type SiteStreamName = `${typeof SITE_STREAM_PREFIX}${string}`;

export const isSiteStream = (stream: string): stream is SiteStreamName => stream.startsWith(SITE_STREAM_PREFIX);
export const isStored = (stream: string): boolean => Object.hasOwn(storedStreams, stream) || isSiteStream(stream);
