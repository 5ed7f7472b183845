import type { V1Deployment, V1Pod, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import { formatNames } from '../../knowledge/model/format.js';
import type { Call } from '../call.js';
import { ChangeLedger } from '../change-ledger.js';
import { DriverError } from '../driver-error.js';
import type { Change, PoolMember, Target } from '../drivers.js';
import { grownSize, requireSoleScaler, withinCeiling } from '../pool-sizes.js';
import type { Pool, PoolSizes } from '../ports.js';
import { untilSettled } from './api.js';
import { Deployment, type DeploymentSettings } from './deployment.js';

const LEDGER = 'headroom/changes';
const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
const LOWEST_COST = String(-(2 ** 31));

function memberOf({ metadata, spec, status }: V1Pod): PoolMember {
  const isReady = status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  return {
    name: metadata!.name!,
    id: metadata!.uid!,
    phase: metadata!.deletionTimestamp ? 'leaving' : isReady ? 'ready' : 'pending',
    address: status?.podIP,
    labels: {
      ...metadata!.labels,
      generation: metadata!.labels!['pod-template-hash']!,
      ...(spec?.nodeName && { node: spec.nodeName }),
    },
  };
}

function sizesOf(deployment: V1Deployment, autoscaler: V2HorizontalPodAutoscaler | undefined): PoolSizes {
  const desired = deployment.spec!.replicas ?? 1;
  if (!autoscaler) return { desired };
  const { minReplicas = 1, maxReplicas } = autoscaler.spec!;
  return { desired, floor: minReplicas, ceiling: maxReplicas, scaledBy: `the HPA "${autoscaler.metadata!.name}"` };
}

/** A ReplicaSet looks at deletion cost only after readiness, and a rollout shares a change among its ReplicaSets. */
function requireChoosable(members: readonly PoolMember[], chosen: readonly PoolMember[], desired: number): void {
  const first = members.filter((member) => member.phase === 'pending' && !chosen.includes(member));
  if (first.length > 0) {
    const names = formatNames(first.map(({ name }) => name));
    throw new DriverError(
      'unavailable',
      `Kubernetes would remove what is not ready (${names}) in place of the chosen pods`,
    );
  }
  if (members.length !== desired || new Set(members.map(({ labels }) => labels!.generation)).size > 1) {
    throw new DriverError('unavailable', 'the Deployment is still scaling or rolling out');
  }
}

export function kubernetesPool(settings: DeploymentSettings, call: Call): Pool {
  const target = new Deployment(settings, call);
  const { api } = target;

  async function read() {
    const [deployment, autoscaler] = await Promise.all([target.read(), target.autoscaler()]);
    return { deployment, autoscaler, sizes: sizesOf(deployment, autoscaler) };
  }

  // The key is recorded by the same patch that changes the size, so no crash can come between them.
  async function add(count: number, key: string): Promise<Change> {
    const { deployment, sizes } = await read();
    const ledger = new ChangeLedger(deployment.metadata!.annotations?.[LEDGER], key);
    if (ledger.isDone) return 'unchanged';
    await api.patchRead(
      target.path,
      deployment,
      { replicas: grownSize(sizes, count) },
      { [LEDGER]: ledger.recording() },
    );
    return 'changed';
  }

  async function remove(targets: readonly Target[], key: string): Promise<Change> {
    const { deployment, sizes } = await read();
    const names = targets.map(({ name }) => name).sort();
    const ledger = new ChangeLedger(deployment.metadata!.annotations?.[LEDGER], `${key} ${names.join(' ')}`);
    if (ledger.isDone) return 'unchanged';
    const pods = (await target.pods(deployment)).filter(({ metadata }) => !metadata!.deletionTimestamp);
    const members = pods.map(memberOf);
    const chosen = members.filter(({ name }) => names.includes(name));
    if (chosen.length === 0) return 'unchanged';
    requireSoleScaler(sizes);
    requireChoosable(members, chosen, sizes.desired);
    for (const { metadata } of pods) {
      // A mark that a failed attempt left on another pod would make it the first to go.
      const cost = names.includes(metadata!.name!) ? LOWEST_COST : null;
      if ((cost === LOWEST_COST) === (metadata!.annotations?.[DELETION_COST] === LOWEST_COST)) continue;
      await api.write('PATCH', `${target.podsPath}/${metadata!.name}`, {
        metadata: { annotations: { [DELETION_COST]: cost } },
      });
    }
    await api.patchRead(
      target.path,
      deployment,
      { replicas: sizes.desired - chosen.length },
      { [LEDGER]: ledger.recording() },
    );
    return 'changed';
  }

  const noAutoscaler = (): DriverError =>
    new DriverError('refused', `no HPA scales ${target.name}, so it has no floor; remove "manage: floor"`);

  async function setFloor(floor: number): Promise<Change> {
    const { autoscaler, sizes } = await read();
    if (!autoscaler) throw noAutoscaler();

    // An HPA's minimum is at least one.
    const minReplicas = Math.max(1, withinCeiling(floor, sizes));
    if (minReplicas === sizes.floor) return 'unchanged';
    const path = `${target.autoscalersPath}/${autoscaler.metadata!.name}`;
    await api.patchRead(path, autoscaler, { minReplicas });
    return 'changed';
  }

  return {
    async observe() {
      const { deployment, sizes } = await read();
      return { ...sizes, members: (await target.pods(deployment)).map(memberOf) };
    },
    add: (count, key) => untilSettled(() => add(count, key)),
    remove: (members, key) => untilSettled(() => remove(members, key)),
    setFloor: (floor) => untilSettled(() => setFloor(floor)),
    async probe() {
      const patch = { verb: 'patch', namespace: target.namespace };
      if (settings.manage === 'size') {
        await api.requireAccess({ ...patch, group: 'apps', resource: 'deployments', name: target.name });
        return api.requireAccess({ ...patch, resource: 'pods' });
      }
      const name = (await target.autoscaler())?.metadata!.name;
      if (name === undefined) throw noAutoscaler();
      await api.requireAccess({ ...patch, group: 'autoscaling', resource: 'horizontalpodautoscalers', name });
    },
  };
}
