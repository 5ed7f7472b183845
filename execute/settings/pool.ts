import { z } from 'zod';
import { hardwareKeys } from '../../knowledge/site/schema.js';
import { argumentList, environment } from '../../knowledge/site/task.js';
import { awsKeys, driver, kubernetesKeys } from './common.js';

const server = z.strictObject(hardwareKeys).prefault({});
const manage = z.enum(['size', 'floor']).default('size');

export const poolSettings = z.discriminatedUnion('driver', [
  driver('kubernetes', {
    ...kubernetesKeys,
    namespace: z.string().default('default'),
    deployment: z.string(),
    /** The container that `reconfigure` changes, in a pod of several. */
    container: z.string().optional(),
    manage,
    server,
  }),
  driver('aws-auto-scaling', { ...awsKeys, group: z.string(), manage, server }),
  driver('command', {
    list: argumentList,
    create: argumentList,
    delete: argumentList,
    env: environment.optional(),
    manage: z.enum(['size']).default('size'),
    server,
  }),
]);
export type PoolSettings = z.output<typeof poolSettings>;
