import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { scratchFolder } from '../../testing/files.js';
import { startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { selfSigned } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';

export const clusterPrograms = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'openssl'];

/** A real control plane with no nodes. Its folder holds the kubeconfigs `admin` and `headroom`, which has no rights yet. */
export async function startCluster() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const { key, cert, file } = selfSigned();
  const folder = scratchFolder({
    'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
    'tls.key': key,
    'tokens.csv': 'admin-token,admin,1,system:masters\nheadroom-token,headroom,2\n',
  });
  const [client, peer, server] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    `https://127.0.0.1:${await freePort()}`,
  ];
  for (const name of ['admin', 'headroom']) {
    const kubeconfig = {
      clusters: [{ name, cluster: { server, 'certificate-authority': file } }],
      users: [{ name, user: { token: `${name}-token` } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    };
    writeFileSync(
      path.join(folder, name),
      JSON.stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': name, ...kubeconfig }),
    );
  }

  const agent = new https.Agent({ ca: cert, keepAlive: true });
  const call = (method, url, body) =>
    new Promise((resolve, reject) => {
      const headers = {
        authorization: 'Bearer admin-token',
        'content-type': `application/${method === 'PATCH' ? 'merge-patch+' : ''}json`,
      };
      const answered = async (response) => {
        const reply = await text(response);
        if (response.statusCode >= 300) reject(new Error(`${method} ${url}: ${reply}`));
        else resolve(reply.startsWith('{') ? JSON.parse(reply) : reply);
      };
      https
        .request(server + url, { method, headers, agent }, answered)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });

  const programs = [];
  const start = (name, flags) =>
    programs.push(
      startProgram(
        name,
        Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
        { cwd: folder },
      ),
    );
  const stop = () => Promise.all(programs.map((program) => program.stop('SIGKILL')));
  start('etcd', {
    'data-dir': 'etcd',
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
  });
  start('kube-apiserver', {
    'etcd-servers': client,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': new URL(server).port,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': file,
    'tls-private-key-file': 'tls.key',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'disable-admission-plugins': 'ServiceAccount',
    'service-account-key-file': 'accounts.key',
    'service-account-signing-key-file': 'accounts.key',
    'service-account-issuer': server,
    'service-cluster-ip-range': '127.77.0.0/24',
  });
  await waitFor('the API server', () => call('GET', '/readyz'), 150_000).catch(async (error) => {
    await stop();
    throw new Error(programs.map((program) => program.output().slice(-2000)).join('\n'), { cause: error });
  });
  start('kube-controller-manager', {
    kubeconfig: 'admin',
    'secure-port': 0,
    'leader-elect': false,
    controllers: 'deployment,replicaset,disruption',
    'flex-volume-plugin-dir': 'flex',
  });
  return { folder, call, stop };
}
