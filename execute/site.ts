import { z } from 'zod';
import * as q from '../knowledge/site/quantities.js';
import type { Site, SitePart } from '../knowledge/site/schema.js';
import { argumentList, environment, task } from '../knowledge/site/task.js';
import { balancerSettings } from './settings/balancer.js';
import { sshSettings, timeout, tlsKeys, urlOrSecret } from './settings/common.js';
import { notifierSettings } from './settings/notifier.js';
import { poolSettings } from './settings/pool.js';
import { powerSettings } from './settings/power.js';

/** `timeout` is how long a server may take to become ready. */
const ready = z.union([...task.options, z.strictObject({ tcp: z.string(), timeout })]);
export type ReadySettings = z.output<typeof ready>;

const resizer = z.strictObject({ get: argumentList, set: argumentList, env: environment.optional(), timeout });
export type ResizerSettings = z.output<typeof resizer>;

export const executePart = {
  site: {
    notifiers: z.record(q.name, notifierSettings).default({}),
    heartbeat: z.strictObject({ url: urlOrSecret, every: q.positiveDuration.default(60_000), ...tlsKeys }).optional(),
    ssh: sshSettings.optional(),
  },
  service: {
    pool: poolSettings.optional(),
    balancers: q.oneOrMany(balancerSettings).default([]),
    ready: ready.optional(),
    restart: task.optional(),
    before_off: task.optional(),
    after_on: task.optional(),
    resizer: resizer.optional(),
  },
  server: {
    power: powerSettings.optional(),
    ssh: sshSettings.optional(),
  },
} satisfies SitePart;

export type ExecuteSite = Site<typeof executePart>;

export { checkExecute } from './site-checks.js';
