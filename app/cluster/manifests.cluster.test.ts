import path from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { clusterPrograms, startCluster } from '../../execute/kubernetes/cluster.fixture.js';
import { describeWith } from '../../testing/programs.js';

describeWith([...clusterPrograms, 'kubectl'], 'the Kubernetes manifests', () => {
  test('are accepted by a real API server, under the restricted Pod Security Standard', async () => {
    const { folder, call, stop } = await startCluster();
    onTestFinished(stop);
    const labels = { 'pod-security.kubernetes.io/warn': 'restricted' };
    await call('POST', '/api/v1/namespaces', { metadata: { name: 'headroom', labels } });
    const { stdout } = await execa('kubectl', [
      ...['--kubeconfig', path.join(folder, 'admin'), '--cache-dir', folder, '--namespace', 'headroom'],
      ...[
        'apply',
        '--validate=strict',
        '--warnings-as-errors',
        '--kustomize',
        path.join(import.meta.dirname, '../../deploy/kubernetes'),
      ],
    ]);
    expect(stdout.match(/ created$/gm)).toHaveLength(7);
  });
});
