import { z } from 'zod';
import { retention } from '../history/retention.js';
import { calendarSettings } from './calendars.js';
import { design } from './design.js';
import * as q from './quantities.js';
import type { SiteSource } from './source.js';
import { watts } from './watts.js';

const mode = z.enum(['shadow', 'live']);

/** What a server is made of: the same keys describe a listed server and the members of a pool. */
export const hardwareKeys = {
  cores: q.positive.optional(),
  memory: q.bytes.optional(),
  boot: q.duration.default(300_000),
  watts: watts.optional(),
  price_per_hour: q.amount.optional(),
  /** What this server can carry, where it differs from the design's `transactions_per_server`. */
  transactions: q.positive.optional(),
};

export const siteKeys = {
  mode: mode.default('shadow'),
  calendars: z.record(q.name, calendarSettings).default({}),
  history: retention,
};

export const serviceKeys = {
  mode: mode.optional(),
  interval: q.positiveDuration.default(10_000),
  /** How long a sample may take to arrive. */
  slack: q.duration.optional(),
  min_servers: q.count.default(1),
  max_servers: q.positiveCount.optional(),
  unserved: q.share.default(0.001),
  reserve: z
    .union([
      z.strictObject({ servers: q.count }),
      z.strictObject({ share: q.share }),
      z.strictObject({ lose: z.string() }),
    ])
    .default({ servers: 1 }),
  design: design.default({}),
  warmup: q.duration.optional(),
  depends_on: q.oneOrMany(q.name).default([]),
  calendar: q.name.optional(),
  lead_time: q.duration.optional(),
};

export const serverKeys = {
  service: q.name,
  ...hardwareKeys,
  labels: z.record(z.string(), z.string()).default({}),
  protected: q.flag.default(false),
  address: z.string().optional(),
  aliases: q.oneOrMany(z.string()).default([]),
};

/** The keys that one stage adds to the site, to each service and to each server. */
export interface SitePart {
  readonly site?: z.ZodRawShape;
  readonly service?: z.ZodRawShape;
  readonly server?: z.ZodRawShape;
}

type Values<Keys extends z.ZodRawShape> = keyof Keys extends never ? unknown : Readonly<z.output<z.ZodObject<Keys>>>;
type Added<Part, Level extends keyof SitePart> = Part extends {
  readonly [L in Level]: infer Keys extends z.ZodRawShape;
}
  ? Values<Keys>
  : unknown;

export type Hardware = Values<typeof hardwareKeys>;

/** What every stage may know of the keys that another stage owns. */
interface CommonServiceView {
  readonly metrics?: 'none' | object;
  readonly pool?: { readonly driver: string; readonly manage?: string; readonly server: Hardware };
  readonly balancers?: readonly object[];
  readonly restart?: object;
}

export type Service<Part = unknown> = Values<typeof serviceKeys> &
  Added<Part, 'service'> &
  Omit<CommonServiceView, keyof Added<Part, 'service'>> & { readonly name: string; readonly mode: 'shadow' | 'live' };

export type Server<Part = unknown> = Values<typeof serverKeys> &
  Added<Part, 'server'> &
  Omit<{ readonly power?: { readonly driver: string } }, keyof Added<Part, 'server'>> & { readonly name: string };

/** A loaded site, as seen by the stage that owns `Part`. Durations are milliseconds and sizes are bytes. */
export type Site<Part = unknown> = Values<typeof siteKeys> &
  Added<Part, 'site'> & {
    readonly source: SiteSource;
    readonly services: ReadonlyMap<string, Service<Part>>;
    /** Ranges expanded and entries merged, in natural order of name. */
    readonly servers: ReadonlyMap<string, Server<Part>>;
  };

export type SitePath = readonly (string | number)[];

/** A fault that a schema cannot see. The message reads "what is wrong; what to do". */
export type SiteFault =
  | { readonly path: SitePath; readonly message: string }
  | { readonly file: string; readonly line: number; readonly column: number; readonly message: string };
