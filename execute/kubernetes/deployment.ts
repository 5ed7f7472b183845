import type { V1Deployment, V1LabelSelector, V1Pod, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import type { Call } from '../call.js';
import type { Of } from '../settings/common.js';
import type { PoolSettings } from '../settings/pool.js';
import { KubernetesApi } from './api.js';

export type DeploymentSettings = Of<PoolSettings, 'kubernetes'>;

function selectorText({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values }) =>
    values?.length ? `${key} ${operator.toLowerCase()} (${values.join(',')})` : operator === 'Exists' ? key : `!${key}`,
  );
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(',');
}

/** One Deployment, and what belongs to it. */
export class Deployment {
  readonly api: KubernetesApi;
  readonly name: string;
  readonly namespace: string;
  readonly path: string;
  readonly podsPath: string;
  readonly autoscalersPath: string;

  constructor(settings: DeploymentSettings, call: Call) {
    this.api = new KubernetesApi(settings, call);
    this.name = call.fill.text(settings.deployment);
    this.namespace = call.fill.text(settings.namespace);
    const within = `namespaces/${encodeURIComponent(this.namespace)}`;
    this.path = `/apis/apps/v1/${within}/deployments/${encodeURIComponent(this.name)}`;
    this.podsPath = `/api/v1/${within}/pods`;
    this.autoscalersPath = `/apis/autoscaling/v2/${within}/horizontalpodautoscalers`;
  }

  read(): Promise<V1Deployment> {
    return this.api.get(this.path);
  }

  async autoscaler(): Promise<V2HorizontalPodAutoscaler | undefined> {
    const all = await this.api.list<V2HorizontalPodAutoscaler>(this.autoscalersPath);
    return all.find(
      ({ spec }) => spec!.scaleTargetRef.kind === 'Deployment' && spec!.scaleTargetRef.name === this.name,
    );
  }

  /** Of every generation. A canary or a job may carry the same labels, so the owner decides. */
  async pods({ spec }: V1Deployment): Promise<V1Pod[]> {
    const pods = await this.api.list<V1Pod>(this.podsPath, {
      labelSelector: selectorText(spec!.selector),
      fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
    });
    return pods.filter(({ metadata }) =>
      metadata!.ownerReferences?.some(({ name }) => name === `${this.name}-${metadata!.labels?.['pod-template-hash']}`),
    );
  }
}
