import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { PowerState } from '../drivers.js';
import type { Power } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { isSuccess, jsonOf, send, sendPatiently, statusError, type Reply, type Request } from '../transport/http.js';

interface Link {
  readonly '@odata.id': string;
}

interface System {
  readonly PowerState?: string | null;
  readonly Links?: { readonly Chassis?: readonly Link[] };
  readonly Actions?: {
    readonly '#ComputerSystem.Reset'?: {
      readonly target: string;
      readonly 'ResetType@Redfish.AllowableValues'?: readonly string[];
      readonly '@Redfish.ActionInfo'?: string;
    };
  };
}

interface Chassis {
  readonly EnvironmentMetrics?: Link;
  readonly Power?: Link;
  readonly Links?: { readonly ComputerSystems?: readonly Link[] };
}

interface ActionInfo {
  readonly Parameters?: readonly { readonly Name: string; readonly AllowableValues?: readonly string[] }[];
}

const states: Readonly<Record<string, PowerState>> = {
  On: 'on',
  Off: 'off',
  PoweringOn: 'starting',
  PoweringOff: 'stopping',
  Paused: 'on',
};

// In order of preference. A push of the button asks the operating system to shut down; ForceOff is never sent.
const resetTypes = { on: ['On', 'ForceOn', 'PushPowerButton'], off: ['GracefulShutdown', 'PushPowerButton'] };

/** Each BMC's one system, for as long as the site's revision lasts: BMCs take seconds to answer. */
const systemPaths = new WeakMap<object, Map<string, string>>();

function explanation({ text }: Reply): string {
  try {
    const { error } = JSON.parse(text) as {
      error: { message: string; '@Message.ExtendedInfo'?: { Message?: string }[] };
    };
    return error['@Message.ExtendedInfo']?.map(({ Message }) => Message).join(' ') || String(error.message);
  } catch {
    return text;
  }
}

export function redfishPower(settings: Of<PowerSettings, 'redfish'>, call: Call): Power {
  const base = call.fill.url(settings.url);

  async function exchange(path: string, json?: object): Promise<[Request, Reply]> {
    const url = new URL(path, base);
    if (url.origin !== new URL(base).origin)
      throw new DriverError('refused', `the BMC links to another host, ${url.host}`);
    const user = call.fill.text(await call.secrets.read(settings.user));
    const login = Buffer.from(`${user}:${await call.secrets.read(settings.password)}`).toString('base64');
    call.secrets.remember(login);
    const headers = { authorization: `Basic ${login}`, accept: 'application/json', 'odata-version': '4.0' };
    const request = { url: url.href, ca: settings.ca, fingerprint: settings.fingerprint, headers };
    // A second push of the button would undo the first, so a change is sent once.
    const reply = await (json ? send(call, { ...request, method: 'POST', json }) : sendPatiently(call, request));
    if (isSuccess(reply)) return [request, reply];
    if (reply.status === 401) throw statusError(request, reply, 'check "user" and "password"');
    if (reply.status === 409) throw new DriverError('unavailable', explanation(reply));
    throw statusError(request, reply, `${url.pathname}: ${explanation(reply)}`);
  }

  const get = async <T>(path: string): Promise<T> => jsonOf<T>(...(await exchange(path)));

  async function systemPath(): Promise<string> {
    if (settings.system) return `/redfish/v1/Systems/${call.fill.url(settings.system)}`;
    const known = systemPaths.getOrInsertComputed(settings, () => new Map());
    if (known.has(base)) return known.get(base)!;
    const page = await get<{ Members?: Link[]; 'Members@odata.nextLink'?: string }>('/redfish/v1/Systems');
    const paths = (page.Members ?? []).map((member) => member['@odata.id']);
    if (paths.length === 0) throw new DriverError('unavailable', 'the BMC lists no system');
    if (paths.length > 1 || page['Members@odata.nextLink']) {
      throw new DriverError('refused', `the BMC has several systems (${paths.join(', ')}); name one with "system"`);
    }
    known.set(base, paths[0]!);
    return paths[0]!;
  }

  let reading: Promise<System> | undefined;
  const system = (): Promise<System> => (reading ??= systemPath().then(get<System>));

  async function resetFor(wanted: 'on' | 'off'): Promise<[target: string, body: object]> {
    const action = (await system()).Actions?.['#ComputerSystem.Reset'];
    if (!action) throw new DriverError('refused', 'the BMC offers no reset action; give the user that privilege');
    let allowed = action['ResetType@Redfish.AllowableValues'];
    if (!allowed && action['@Redfish.ActionInfo']) {
      const { Parameters } = await get<ActionInfo>(action['@Redfish.ActionInfo']);
      allowed = Parameters?.find(({ Name }) => Name === 'ResetType')?.AllowableValues;
    }
    // A BMC that lists nothing places no limit on the standard's values.
    const ResetType = resetTypes[wanted].find((type) => allowed?.includes(type) ?? true);
    if (ResetType) return [action.target, { ResetType }];
    const needed = resetTypes[wanted].join(' or ');
    throw new DriverError('refused', `the BMC offers ${allowed!.join(', ')}, but not ${needed}; power is never cut`);
  }

  return {
    async state() {
      const { PowerState } = await system();
      const state = states[PowerState ?? ''];
      if (!state) throw new DriverError('unavailable', `the BMC gives the power state as ${String(PowerState)}`);
      return state;
    },
    turnOn: async () => void (await exchange(...(await resetFor('on')))),
    turnOff: async () => void (await exchange(...(await resetFor('off')))),
    async watts() {
      const [link] = (await system()).Links?.Chassis ?? [];
      if (!link) return undefined;
      const { EnvironmentMetrics, Power, Links } = await get<Chassis>(link['@odata.id']);
      // An enclosure's meter counts all its blades.
      if ((Links?.ComputerSystems?.length ?? 1) > 1) return undefined;
      // Some BMCs link to a meter that they do not have, or have no licence for.
      const meter = async <T>(at: Link | undefined): Promise<T | undefined> =>
        at &&
        get<T>(at['@odata.id']).catch((error: DriverError) =>
          error.failure === 'refused' ? undefined : Promise.reject(error),
        );
      return (
        (await meter<{ PowerWatts?: { Reading?: number | null } }>(EnvironmentMetrics))?.PowerWatts?.Reading ??
        (await meter<{ PowerControl?: { PowerConsumedWatts?: number | null }[] }>(Power))?.PowerControl?.[0]
          ?.PowerConsumedWatts ??
        undefined
      );
    },
    // Some BMCs list only the types that fit the present state.
    probe: async () => void (await resetFor((await system()).PowerState === 'Off' ? 'on' : 'off')),
  };
}
