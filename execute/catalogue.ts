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
    case 'redfish':
      return (await import('./redfish/power.js')).redfishPower(settings, call);
    case 'ipmi':
      return (await import('./ipmi/power.js')).ipmiPower(settings, call);
    case 'wake-on-lan':
      return (await import('./wake-on-lan/power.js')).wakeOnLanPower(settings, call);
    case 'libvirt':
      return (await import('./libvirt/guest.js')).libvirtGuest(settings, call);
    case 'ec2':
      return (await import('./aws/instance.js')).ec2Instance(settings, call);
  }
}

export async function openPool(settings: PoolSettings, call: Call): Promise<Pool> {
  switch (settings.driver) {
    case 'command':
      return (await import('./command/pool.js')).commandPool(settings, call);
    case 'kubernetes':
      return (await import('./kubernetes/pool.js')).kubernetesPool(settings, call);
    case 'aws-auto-scaling':
      return (await import('./aws/auto-scaling.js')).autoScalingPool(settings, call);
  }
}

export async function openBalancer(settings: BalancerSettings, call: Call): Promise<Balancer> {
  switch (settings.driver) {
    case 'command':
      return (await import('./command/balancer.js')).commandBalancer(settings, call);
    case 'demo':
      return (await import('./demo/balancer.js')).demoBalancer(settings, call);
    case 'haproxy':
      return (await import('./haproxy/balancer.js')).haproxyBalancer(settings, call);
    case 'nginx':
      return (await import('./nginx/balancer.js')).nginxBalancer(settings, call);
    case 'kubernetes-node':
      return (await import('./kubernetes/node.js')).kubernetesNodes(settings, call);
  }
}

export async function openNotifier(settings: NotifierSettings, call: Call): Promise<Notifier> {
  switch (settings.driver) {
    case 'log':
      return (await import('./log/notifier.js')).logNotifier(call);
    case 'webhook':
      return (await import('./webhook/notifier.js')).webhookNotifier(settings, call);
    case 'slack':
      return (await import('./slack/notifier.js')).slackNotifier(settings, call);
    case 'pagerduty':
      return (await import('./pagerduty/notifier.js')).pagerDutyNotifier(settings, call);
    case 'mail':
      return (await import('./mail/notifier.js')).mailNotifier(settings, call);
  }
}

/** A service's own `resizer` comes first; otherwise the driver of the server or the pool, if it can. */
export function resizerOpener(
  site: ExecuteSite,
  { service, server }: Subject,
): { timeout?: number; open: Open<Resizer> } | undefined {
  const { resizer, pool } = site.services.get(service) ?? {};
  const power = server && site.servers.get(server.name)?.power;
  const found = (timeout: number | undefined, open: Open<Resizer>) => ({ timeout, open });
  if (resizer) {
    return found(resizer.timeout, async (call) => (await import('./command/resizer.js')).commandResizer(resizer, call));
  }
  if (power?.driver === 'libvirt') {
    return found(power.timeout, async (call) => (await import('./libvirt/guest.js')).libvirtGuest(power, call));
  }
  if (power?.driver === 'ec2') {
    return found(power.timeout, async (call) => (await import('./aws/instance.js')).ec2Instance(power, call));
  }
  if (pool?.driver === 'kubernetes' && !server) {
    return found(pool.timeout, async (call) => (await import('./kubernetes/resizer.js')).deploymentResizer(pool, call));
  }
  return undefined;
}
