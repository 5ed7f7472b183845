import type { V1Node, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Target } from '../drivers.js';
import type { Balancer, Seat } from '../ports.js';
import type { BalancerSettings } from '../settings/balancer.js';
import type { Of } from '../settings/common.js';
import { FIELD_MANAGER, KubernetesApi, untilSettled } from './api.js';

const NODES = '/api/v1/nodes';
const CORDON_MARK = 'headroom/cordoned';
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const ALREADY_GONE = [404, 409];
const OVER_BUDGET = 429;

const controllerOf = ({ metadata }: V1Pod): string | undefined =>
  metadata!.ownerReferences?.find(({ controller }) => controller)?.kind;

/** The mark stays when a person uncordons the node, so a later cordon of theirs is told by who last set the field. */
const isInMaintenance = ({ metadata, spec }: V1Node): boolean =>
  spec?.unschedulable === true &&
  (metadata!.annotations?.[CORDON_MARK] === undefined ||
    (metadata!.managedFields ?? []).some(
      ({ manager, fieldsV1 }) => manager !== FIELD_MANAGER && JSON.stringify(fieldsV1).includes('"f:unschedulable"'),
    ));

/** What would be lost if the pod were evicted. */
function lossFrom(pod: V1Pod): string | undefined {
  const stated = pod.metadata!.annotations?.[SAFE_TO_EVICT];
  if (stated !== undefined) return stated === 'true' ? undefined : 'is marked as not safe to evict';
  if (controllerOf(pod) === undefined) return 'has no controller to start it elsewhere';
  const hasData = pod.spec!.volumes?.some(({ emptyDir }) => emptyDir && emptyDir.medium !== 'Memory');
  return hasData ? 'keeps data in an emptyDir' : undefined;
}

/** The scheduler as a balancer: to join is to uncordon, and to drain is to cordon and evict. */
export function kubernetesNodes(settings: Of<BalancerSettings, 'kubernetes-node'>, call: Call): Balancer {
  const api = new KubernetesApi(settings, call);
  const nameOf = (server: Target): string => call.within({ server }).fill.word(settings.node);
  const pathOf = (server: Target): string => `${NODES}/${encodeURIComponent(nameOf(server))}`;

  async function podsToMove(node: string): Promise<V1Pod[]> {
    const fieldSelector = `spec.nodeName=${node},status.phase!=Succeeded,status.phase!=Failed`;
    const pods = await api.list<V1Pod>('/api/v1/pods', { fieldSelector });
    return pods.filter((pod) => !['DaemonSet', 'Node'].includes(controllerOf(pod)!));
  }

  async function seatOf(node: V1Node): Promise<Seat> {
    const admitted = !node.spec?.unschedulable;
    return {
      admitted,
      down: !node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'),
      active: admitted ? 0 : (await podsToMove(node.metadata!.name!)).length,
      maintenance: isInMaintenance(node),
    };
  }

  const cordon = (server: Target, unschedulable: boolean): Promise<void> =>
    untilSettled(async () => {
      const node = await api.get<V1Node>(pathOf(server));
      if (isInMaintenance(node)) throw new DriverError('held', `someone else has cordoned ${nameOf(server)}`);
      if (!!node.spec?.unschedulable === unschedulable) return;
      await api.patchRead(pathOf(server), node, { unschedulable }, { [CORDON_MARK]: unschedulable ? 'true' : null });
    });

  return {
    async seats(servers) {
      const nodes = servers.length === 1 ? [await api.get<V1Node>(pathOf(servers[0]!))] : await api.list<V1Node>(NODES);
      const byName = new Map(nodes.map((node) => [node.metadata!.name, node]));
      return pLimit(8).map(servers.map(nameOf), (name) => {
        if (!byName.has(name)) throw new DriverError('refused', `there is no node "${name}"; set "node"`);
        return seatOf(byName.get(name)!);
      });
    },
    join: (server) => cordon(server, false),
    async drain(server) {
      const staying = (await podsToMove(nameOf(server))).filter(({ metadata }) => !metadata!.deletionTimestamp);
      const precious = staying.find(lossFrom);
      if (precious) {
        const pod = `${precious.metadata!.namespace}/${precious.metadata!.name}`;
        throw new DriverError(
          'refused',
          `the pod ${pod} ${lossFrom(precious)}; move it, or annotate it ${SAFE_TO_EVICT}=true`,
        );
      }
      await cordon(server, true);
      // A pod that its disruption budget keeps is asked again at the next call.
      for (const { name, namespace, uid } of staying.map((pod) => pod.metadata!)) {
        const eviction = {
          apiVersion: 'policy/v1',
          kind: 'Eviction',
          metadata: { name, namespace },
          deleteOptions: { preconditions: { uid } },
        };
        await api.write('POST', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction, [
          ...ALREADY_GONE,
          OVER_BUDGET,
        ]);
      }
    },
    async probe() {
      await api.requireAccess({ verb: 'patch', resource: 'nodes' });
      await api.requireAccess({ verb: 'list', resource: 'pods' });
      await api.requireAccess({ verb: 'create', resource: 'pods', subresource: 'eviction' });
    },
  };
}
