import { expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { driversIn, failureOf, shopOf, signal, standIn, target } from '../drivers.fixture.js';

const driversWith = (kubeconfig) =>
  driversIn(
    scratchFolder({ kubeconfig }),
    shopOf({ balancers: [{ driver: 'kubernetes-node', kubeconfig: 'kubeconfig' }] }, {}, 'n[1-2]'),
  );
const both = [target('n1'), target('n2')];

test('a list is read to its last page, and a throttled page is asked for again', async () => {
  const node = (name) => ({ metadata: { name }, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  const replies = [
    [200, { metadata: { continue: 'a+b=' }, items: [node('n1')] }],
    [429, { message: 'Too many requests' }, { 'retry-after': '0' }],
    [200, { metadata: {}, items: [node('n2')] }],
  ];
  const { url, requests } = await standIn(() => replies.shift());
  const kubeconfig = `
current-context: c
clusters: [{ name: c, cluster: { server: "${url}", insecure-skip-tls-verify: true } }]
users: [{ name: c, user: {} }]
contexts: [{ name: c, context: { cluster: c, user: c } }]`;
  const traffic = await driversWith(kubeconfig).traffic(both, signal);
  expect([...traffic.values()]).toMatchObject([{ state: 'joined' }, { state: 'joined' }]);
  expect(requests.at(-1).url).toBe('/api/v1/nodes?limit=500&continue=a%2Bb%3D');
});

test('a broken kubeconfig is not quoted', async () => {
  const error = await failureOf(driversWith('users:\n- user: { token: very-secret\n bad').traffic(both, signal));
  expect(error.message).toContain('the kubeconfig cannot be read');
  expect(error.message).not.toContain('very-secret');
});
