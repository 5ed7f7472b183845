import type { V1Container, V1Deployment } from '@kubernetes/client-node';
import type { Call } from '../call.js';
import { DriverError, requireKnownSettings } from '../driver-error.js';
import type { Settings } from '../drivers.js';
import type { Resizer } from '../ports.js';
import { untilSettled } from './api.js';
import { Deployment, type DeploymentSettings } from './deployment.js';

const resourceNames: Readonly<Record<string, string>> = { cores: 'cpu', memory: 'memory' };
const isVariable = (setting: string): boolean => setting.startsWith('env.');

function parseQuantity(text: string | undefined): number | undefined {
  const [, amount, prefix, binary] = /^([\d.]+(?:e[+-]?\d+)?)([numkMGTPE])?(i)?$/i.exec(text ?? '') ?? [];
  if (amount === undefined) return undefined;
  const power = prefix === undefined ? 0 : 'num kMGTPE'.indexOf(prefix === 'K' ? 'k' : prefix) - 3;
  return power < 0 ? Number(amount) / 1000 ** -power : Number(amount) * (binary ? 1024 : 1000) ** power;
}

function quantityText(resource: string, amount: number): string {
  if (resource === 'cpu') return `${Math.round(amount * 1000)}m`;
  return amount % 2 ** 20 === 0 ? `${amount / 2 ** 20}Mi` : String(Math.round(amount));
}

/** Without a request, Kubernetes takes the limit for one. */
const requestOf = ({ resources }: V1Container, resource: string): number | undefined =>
  parseQuantity(resources?.requests?.[resource] ?? resources?.limits?.[resource]);

function valueOf(container: V1Container, setting: string): string | number | undefined {
  if (!isVariable(setting)) return requestOf(container, resourceNames[setting]!);
  const variable = container.env?.find(({ name }) => `env.${name}` === setting);
  if (variable?.valueFrom) throw new DriverError('refused', `${setting} comes from another object; change it there`);
  return variable && (variable.value ?? '');
}

/** A limit keeps its proportion to the request, so that undoing a change restores both. */
function patchFor(container: V1Container, settings: Settings): V1Container {
  const [requests, limits]: Record<string, string>[] = [{}, {}];
  const env = [];
  for (const [setting, value] of Object.entries(settings)) {
    if (isVariable(setting)) {
      env.push({ name: setting.slice('env.'.length), value: String(value) });
      continue;
    }
    const resource = resourceNames[setting]!;
    const [request, limit] = [requestOf(container, resource), parseQuantity(container.resources?.limits?.[resource])];
    requests![resource] = quantityText(resource, Number(value));
    if (limit)
      limits![resource] = quantityText(
        resource,
        request ? (limit / request) * Number(value) : Math.max(limit, Number(value)),
      );
  }
  return { name: container.name, resources: { requests, limits }, ...(env.length > 0 && { env }) };
}

export function deploymentResizer(settings: DeploymentSettings, call: Call): Resizer {
  const target = new Deployment(settings, call);

  function containerOf({ spec }: V1Deployment): V1Container {
    const { containers } = spec!.template.spec!;
    const wanted = settings.container ?? (containers.length === 1 ? containers[0]!.name : target.name);
    const container = containers.find(({ name }) => name === wanted);
    if (container) return container;
    throw new DriverError('refused', `set "container" to one of ${containers.map(({ name }) => name).join(', ')}`);
  }

  return {
    async read(names) {
      requireKnownSettings(
        names.filter((name) => !isVariable(name)),
        ['cores', 'memory', 'env.NAME'],
      );
      const container = containerOf(await target.read());
      const values = names.map((name) => [name, valueOf(container, name)] as const);
      return Object.fromEntries(values.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
    },
    apply: (changed) =>
      untilSettled(async () => {
        const deployment = await target.read();
        const containers = [patchFor(containerOf(deployment), changed)];
        await target.api.patchRead(target.path, deployment, { template: { spec: { containers } } });
      }),
  };
}
