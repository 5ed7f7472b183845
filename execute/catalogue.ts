import type { Call } from './call.js';
import type { Subject } from './drivers.js';
import type { Balancer, Notifier, Pool, Power, Resizer } from './ports.js';
import type { BalancerSettings } from './settings/balancer.js';
import type { NotifierSettings } from './settings/notifier.js';
import type { PoolSettings } from './settings/pool.js';
import type { PowerSettings } from './settings/power.js';
import type { ExecuteSite } from './site.js';

// A driver's code, and its library, is loaded when a site first uses it.

export type Open<Driver> = (call: Call) => Promise<Driver>;

export async function openPower(settings: PowerSettings, call: Call): Promise<Power> {
  switch (settings.driver) {
    case 'command':
      return (await import('./command/power.js')).commandPower(settings, call);
    case 'process':
      return (await import('./process/power.js')).processPower(settings, call);
    default:
      throw new Error('no such driver');
  }
}

export async function openPool(settings: PoolSettings, call: Call): Promise<Pool> {
  switch (settings.driver) {
    case 'command':
      return (await import('./command/pool.js')).commandPool(settings, call);
    default:
      throw new Error('no such driver');
  }
}

export async function openBalancer(settings: BalancerSettings, call: Call): Promise<Balancer> {
  switch (settings.driver) {
    case 'command':
      return (await import('./command/balancer.js')).commandBalancer(settings, call);
    case 'demo':
      return (await import('./demo/balancer.js')).demoBalancer(settings, call);
    default:
      throw new Error('no such driver');
  }
}

export async function openNotifier(settings: NotifierSettings, call: Call): Promise<Notifier> {
  switch (settings.driver) {
    case 'log':
      return (await import('./log/notifier.js')).logNotifier(call);
    default:
      throw new Error('no such driver');
  }
}

/** A service's own `resizer` comes first; otherwise the driver of the server or the pool, if it can. */
export function resizerOpener(
  site: ExecuteSite,
  { service }: Subject,
): { timeout?: number; open: Open<Resizer> } | undefined {
  const { resizer } = site.services.get(service) ?? {};
  if (resizer) {
    const open: Open<Resizer> = async (call) => (await import('./command/resizer.js')).commandResizer(resizer, call);
    return { timeout: resizer.timeout, open };
  }
  return undefined;
}
