import { copyFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { driversIn, failureOf, selfSigned, shopOf, signal, standIn, target } from '../drivers.fixture.js';

const driversWith = (kubeconfig) =>
  driversIn(
    scratchFolder({ kubeconfig }),
    shopOf({ balancers: [{ driver: 'kubernetes-node', kubeconfig: 'kubeconfig' }] }, {}, 'n[1-2]'),
  );
const kubeconfigOf = (cluster, user = '{}', more = '') => `${more}
current-context: c
clusters: [{ name: c, cluster: { ${cluster} } }]
users: [{ name: c, user: ${user} }]
contexts: [{ name: c, context: { cluster: c, user: c } }]`;
const both = [target('n1'), target('n2')];

test('a list is read to its last page, and a throttled page is asked for again', async () => {
  const node = (name) => ({ metadata: { name }, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  const replies = [
    [200, { metadata: { continue: 'a+b=' }, items: [node('n1')] }],
    [429, { message: 'Too many requests' }, { 'retry-after': '0' }],
    [200, { metadata: {}, items: [node('n2')] }],
  ];
  const { url, requests } = await standIn(() => replies.shift());
  const kubeconfig = kubeconfigOf(`server: "${url}", insecure-skip-tls-verify: true`);
  const traffic = await driversWith(kubeconfig).traffic(both, signal);
  expect([...traffic.values()]).toMatchObject([{ state: 'joined' }, { state: 'joined' }]);
  expect(requests.at(-1).url).toBe('/api/v1/nodes?limit=500&continue=a%2Bb%3D');
});

test('a broken kubeconfig is not quoted', async () => {
  const error = await failureOf(driversWith('users:\n- user: { token: very-secret\n bad').traffic(both, signal));
  expect(error.message).toContain('the kubeconfig cannot be read');
  expect(error.message).not.toContain('very-secret');
});

const noNodes = () => [200, { metadata: {}, items: [] }];
/** How many requests the server got, whatever became of them. */
const reached = async (drivers, requests) => {
  await drivers.traffic(both, signal).catch(() => {});
  return requests.splice(0).length;
};

test.each([
  ['127.0.0.1', 1],
  ['127.0.0.2', 0],
])('a merged authority is used, and the certificate is checked against %s', async (name, count) => {
  const certificate = selfSigned();
  const { url, requests } = await standIn(noNodes, certificate);
  const shared = `shared: &shared { certificate-authority: "${certificate.file}" }`;
  const drivers = driversWith(kubeconfigOf(`<<: *shared, server: "${url}", tls-server-name: ${name}`, '{}', shared));
  expect(await reached(drivers, requests)).toBe(count);
});

test('a renewed client certificate is used at once', async () => {
  const [server, expired, renewed] = [selfSigned(), selfSigned(), selfSigned()];
  const { url, requests } = await standIn(noNodes, { ...server, requestCert: true, ca: renewed.cert });
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => path.join(path.dirname(expired.file), name));
  const user = `{ client-certificate: "${cert}", client-key: "${key}" }`;
  const drivers = driversWith(kubeconfigOf(`server: "${url}", certificate-authority: "${server.file}"`, user));
  expect(await reached(drivers, requests)).toBe(0);
  copyFileSync(renewed.file, cert);
  writeFileSync(key, renewed.key);
  expect(await reached(drivers, requests)).toBe(1);
});
