import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeWith } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import * as contract from '../contract.fixture.js';
import { driversIn, failureOf, shopOf, signal, target, targetOf } from '../drivers.fixture.js';
import { clusterPrograms, startCluster } from './cluster.fixture.js';

const PODS = '/api/v1/namespaces/default/pods';
const DEPLOYMENTS = '/apis/apps/v1/namespaces/default/deployments';
const AUTOSCALERS = '/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers';
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const ready = [{ type: 'Ready', status: 'True' }];

describeWith(clusterPrograms, 'Kubernetes', () => {
  let cluster, call;
  const poolOf = (deployment, more) =>
    driversIn(cluster.folder, {
      services: { shop: { pool: { driver: 'kubernetes', kubeconfig: 'headroom', deployment, ...more } } },
    });
  const podsOf = async (app) => (await call('GET', `${PODS}?labelSelector=app=${app}`)).items;
  const podSpec = (more) => ({
    terminationGracePeriodSeconds: 0,
    containers: [{ name: 'app', image: 'app:1' }],
    ...more,
  });

  /** Plays the kubelet, and gives the pods' names. */
  async function runPods(app) {
    const pods = await podsOf(app);
    for (const { metadata } of pods.filter(({ status }) => status.phase === 'Pending')) {
      await call('PATCH', `${PODS}/${metadata.name}/status`, { status: { phase: 'Running', conditions: ready } });
    }
    return pods.map(({ metadata }) => metadata.name);
  }

  async function deploy(name, replicas, spec, labels = { app: name }) {
    const template = { metadata: { labels }, spec: podSpec(spec) };
    const selector = {
      matchExpressions: Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    };
    await call('POST', DEPLOYMENTS, { metadata: { name }, spec: { replicas, selector, template } });
    await waitFor(
      `the pods of ${name}`,
      async () => (
        await runPods(labels.app),
        (await call('GET', `${DEPLOYMENTS}/${name}`)).status.readyReplicas === replicas
      ),
    );
  }

  beforeAll(async () => {
    cluster = await startCluster();
    call = cluster.call;
  });
  afterAll(() => cluster?.stop());

  test('without rights the reason is given; the role in the manual is enough for all that follows', async () => {
    await deploy('api', 2);
    expect(await poolOf('api').probe()).toMatchObject([
      { result: 'failed', detail: expect.stringContaining('User "headroom" cannot') },
    ]);
    const manual = readFileSync(new URL('../../docs/drivers.md', import.meta.url), 'utf8');
    await call('POST', `${RBAC}/clusterroles`, parse(/```yaml\n(apiVersion: rbac[^`]+)```/.exec(manual)[1]));
    const binding = {
      roleRef: { kind: 'ClusterRole', name: 'headroom' },
      subjects: [{ kind: 'User', name: 'headroom' }],
    };
    await call('POST', `${RBAC}/clusterrolebindings`, { metadata: { name: 'headroom' }, ...binding });
    await waitFor('the role', async () => (await poolOf('api').probe())[0].detail === '2 of 2 members ready');
    expect(await failureOf(poolOf('absent').pool('shop', signal))).toMatchObject({ failure: 'refused' });
    expect((await failureOf(poolOf('api', { context: 'other' }).pool('shop', signal))).message).toContain(
      'no context "other"',
    );
  });

  contract.poolContract(() => ({ restart: () => poolOf('api'), service: 'shop', names: () => runPods('api') }));

  test('two keys at once each add their own', async () => {
    await deploy('racing', 1);
    await Promise.all(['a', 'b', 'a'].map((key) => poolOf('racing').provision('shop', 1, key, signal)));
    expect((await call('GET', `${DEPLOYMENTS}/racing`)).spec.replicas).toBe(3);
  });

  test("a Pending pod is not capacity and holds off a shrink; a canary's pods are not members", async () => {
    await deploy('cart', 2);
    await deploy('cart-canary', 1, {}, { app: 'cart', track: 'canary' });
    const drivers = poolOf('cart');
    await drivers.provision('shop', 1, 'grow', signal);
    const { members } = await waitFor('a third', async () =>
      ((view) => view.members.length >= 3 && view)(await drivers.pool('shop', signal)),
    );
    expect(members.map(({ phase }) => phase).sort()).toEqual(['pending', 'ready', 'ready']);
    const chosen = targetOf(members.find(({ phase }) => phase === 'ready'));
    expect((await failureOf(drivers.deprovision('shop', [chosen], 'shrink', signal))).message).toContain(
      'in place of the chosen pods',
    );
  });

  describe('with an HPA', () => {
    beforeAll(async () => {
      await deploy('search', 2);
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'search' };
      await call('POST', AUTOSCALERS, {
        metadata: { name: 'search' },
        spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 6 },
      });
    });

    contract.floorContract(() => ({
      restart: () => poolOf('search', { manage: 'floor' }),
      service: 'shop',
      floor: async () => (await call('GET', `${AUTOSCALERS}/search`)).spec.minReplicas,
    }));

    test('the size is left to it, and manage: floor is suggested', async () => {
      const drivers = poolOf('search');
      const { scaledBy, members } = await drivers.pool('shop', signal);
      const contested = { failure: 'contested', message: expect.stringContaining('manage: floor') };
      expect(scaledBy).toBe('the HPA "search"');
      expect(await failureOf(drivers.provision('shop', 1, 'k', signal))).toMatchObject(contested);
      expect(await failureOf(drivers.deprovision('shop', [targetOf(members[0])], 'k', signal))).toMatchObject(
        contested,
      );
      expect((await call('GET', `${DEPLOYMENTS}/search`)).spec.replicas).toBe(2);
      expect((await failureOf(poolOf('search', { manage: 'floor' }).setFloor('shop', 7, signal))).message).toContain(
        'maximum of 6',
      );
      expect((await failureOf(poolOf('api', { manage: 'floor' }).setFloor('shop', 2, signal))).message).toContain(
        'no HPA scales api',
      );
    });
  });

  describe('resources', () => {
    const subject = { service: 'shop' };
    beforeAll(() => {
      const resources = { requests: { cpu: '250m', memory: '1Gi' }, limits: { memory: '2Gi' } };
      const env = [
        { name: 'WORKERS', value: '4' },
        { name: 'KEPT', value: 'yes' },
      ];
      return deploy('mail', 1, {
        containers: [
          { name: 'proxy', image: 'proxy:1' },
          { name: 'mail', image: 'app:1', resources, env },
        ],
      });
    });

    contract.resizerContract(() => ({
      drivers: poolOf('mail'),
      subject,
      wanted: { cores: 1.5, memory: 6e9, 'env.WORKERS': '8' },
    }));

    test('a limit keeps its proportion, nothing else changes, and the rollout shows as a new generation', async () => {
      await poolOf('mail').reconfigure(subject, { memory: 3 * 2 ** 30 }, signal);
      const [proxy, mail] = (await call('GET', `${DEPLOYMENTS}/mail`)).spec.template.spec.containers;
      expect([proxy.resources, mail.env.length]).toEqual([{}, 2]);
      expect(mail.resources).toEqual({ requests: { cpu: '250m', memory: '3Gi' }, limits: { memory: '6Gi' } });
      await waitFor(
        'two generations',
        async () =>
          new Set((await poolOf('mail').pool('shop', signal)).members.map(({ labels }) => labels.generation)).size ===
          2,
      );
    });
  });

  describe('nodes', () => {
    const [node1, node2] = [target('node1'), target('node2')];
    const nodes = () =>
      driversIn(
        cluster.folder,
        shopOf({ balancers: [{ driver: 'kubernetes-node', kubeconfig: 'headroom' }] }, {}, 'node[1-2]'),
      );
    const isAdmitted = async ({ name }) => !(await call('GET', `/api/v1/nodes/${name}`)).spec.unschedulable;
    const placePod = (name, kind, more) => {
      const ownerReferences = kind && [{ apiVersion: 'apps/v1', kind, name, uid: name, controller: true }];
      return call('POST', PODS, {
        metadata: { name, labels: { app: name }, ownerReferences },
        spec: podSpec({ nodeName: 'node1', ...more }),
      });
    };
    const given = () => ({
      drivers: nodes(),
      server: node1,
      other: node2,
      isAdmitted,
      setMaintenance: (unschedulable) => call('PATCH', '/api/v1/nodes/node1', { spec: { unschedulable } }),
    });
    beforeAll(() =>
      Promise.all(
        [node1, node2].map(({ name }) =>
          call('POST', '/api/v1/nodes', { metadata: { name, labels: { rack: 'a' } }, status: { conditions: ready } }),
        ),
      ),
    );

    contract.balancerContract(given);
    contract.maintenanceContract(given);

    test('a cordon that a person lifts and sets again is theirs', async () => {
      const { setMaintenance } = given();
      await nodes().drain(node1, signal);
      await setMaintenance(false);
      await setMaintenance(true);
      expect(await failureOf(nodes().join(node1, signal))).toMatchObject({ failure: 'held' });
      await setMaintenance(false);
    });

    test('a pod that would be lost stops the drain before the cordon', async () => {
      await placePod('bare');
      expect((await failureOf(nodes().drain(node1, signal))).message).toContain('default/bare has no controller');
      await call('DELETE', `${PODS}/bare`);
      await placePod('scratch', 'StatefulSet', { volumes: [{ name: 'data', emptyDir: {} }] });
      expect((await failureOf(nodes().drain(node1, signal))).message).toContain('keeps data in an emptyDir');
      await call('DELETE', `${PODS}/scratch`);
      expect(await isAdmitted(node1)).toBe(true);
    });

    test('a drain waits for a disruption budget, and leaves daemons', async () => {
      await Promise.all([
        placePod('daemon', 'DaemonSet'),
        placePod('free', 'StatefulSet'),
        placePod('guarded', 'StatefulSet'),
      ]);
      await runPods('guarded');
      await call('POST', BUDGETS, {
        metadata: { name: 'one' },
        spec: { minAvailable: 1, selector: { matchLabels: { app: 'guarded' } } },
      });
      expect(await nodes().drain(node1, signal)).toEqual({ state: 'draining', active: 1, maintenance: false });
      await call('DELETE', `${BUDGETS}/one`);
      await waitFor('drained', async () => (await nodes().drain(node1, signal)).state === 'drained');
      expect(await podsOf('daemon')).toHaveLength(1);
    });
  });
});
