import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';

// The SDK's warning is about its future versions, and Headroom pins this one.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

export interface AwsSettings {
  readonly region: string;
  readonly profile?: string;
  readonly endpoint?: string;
}

/** Clients hold credentials and connections, so each is made once. Credentials come from the SDK's usual chain. */
export function clientCache<Client>(
  create: (config: AwsSettings) => Client,
): (settings: AwsSettings, call: Call) => Client {
  const clients = new Map<string, Client>();
  return ({ region, profile, endpoint }, call) => {
    const config = { region: call.fill.word(region), profile, endpoint };
    const key = JSON.stringify(config);
    return clients.getOrInsertComputed(key, () => create(config));
  };
}

const PASSING =
  /Throttl|RequestLimitExceeded|ScalingActivityInProgress|ResourceContention|IncorrectInstanceState|Insufficient.*Capacity|ExpiredToken/;

/** The SDK has already retried what it could; this says whether a later try could do better. */
export function awsFailure(error: Error & { $metadata?: { httpStatusCode?: number } }): never {
  const status = error.$metadata?.httpStatusCode ?? 0;
  const isRefusal = (status >= 400 && status < 500) || error.name === 'CredentialsProviderError';
  const failure = isRefusal && !PASSING.test(error.name) ? 'refused' : 'unavailable';
  throw new DriverError(failure, `${error.name}: ${error.message}`);
}
