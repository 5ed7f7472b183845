import { Option } from 'commander';
import { UserError } from '../../knowledge/model/user-error.js';
import { countArgument } from './options.js';

const MOST_PARTITIONS = 256;

/** The URLs hold passwords, so they come from the environment: arguments show in the process list. */
export const storeHelp =
  'HEADROOM_STORE names a PostgreSQL database that nodes share, and HEADROOM_LOG_STORE the NATS servers for its log.';

/** Undefined for a single machine. No message repeats a URL. */
export function sharedStoreFrom(env: NodeJS.ProcessEnv): { readonly url: string; readonly nats?: string } | undefined {
  const [url, nats] = [env.HEADROOM_STORE?.trim() || undefined, env.HEADROOM_LOG_STORE?.trim() || undefined];
  if (!url && nats) throw new UserError('A log on NATS needs a store in PostgreSQL; set HEADROOM_STORE too.');
  if (url && !(/^postgres(ql)?:\/\//.test(url) && URL.canParse(url)))
    throw new UserError(
      'HEADROOM_STORE is not a PostgreSQL URL; write it like postgres://user:password@host/headroom.',
    );
  if (nats && !nats.split(',').every((server) => /^\s*(nats|tls):\/\/./.test(server) && URL.canParse(server)))
    throw new UserError(
      'HEADROOM_LOG_STORE is not a list of NATS URLs; write it like nats://one:4222,nats://two:4222.',
    );
  return url ? { url, nats } : undefined;
}

export const partitionsOption = (): Option =>
  new Option(
    '--partitions <count>',
    'into how many parts a cluster divides the analysis; 4 at first, and it can only grow',
  )
    .env('HEADROOM_PARTITIONS')
    .argParser((text) => {
      if (countArgument(text) > MOST_PARTITIONS)
        throw new UserError(`There can be at most ${MOST_PARTITIONS} partitions.`);
      return Number(text);
    });
