import pLimit from 'p-limit';
import type { Call } from '../call.js';
import type { Target, Traffic } from '../drivers.js';
import type { Balancer, Seat } from '../ports.js';
import type { BalancerSettings } from '../settings/balancer.js';
import type { Of } from '../settings/common.js';
import { deliver, jsonOf } from '../transport/http.js';

export function demoBalancer(settings: Of<BalancerSettings, 'demo'>, call: Call): Balancer {
  const urlOf = ({ name }: Target): string => `${settings.url.replace(/\/$/, '')}/servers/${encodeURIComponent(name)}`;
  const put = async (server: Target, state: Traffic['state']): Promise<void> =>
    void (await deliver(call, { url: urlOf(server), method: 'PUT', json: { state } }));

  async function seatOf(server: Target): Promise<Seat> {
    const request = { url: urlOf(server) };
    const { state, active } = jsonOf<Traffic>(request, await deliver(call, request));
    return { admitted: state === 'joined', active };
  }

  return {
    seats: (servers) => pLimit(8).map(servers, seatOf),
    join: (server) => put(server, 'joined'),
    drain: (server) => put(server, 'draining'),
  };
}
