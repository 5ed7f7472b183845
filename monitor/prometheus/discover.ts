import { Document, isMap, isScalar, visit } from 'yaml';
import { formatCount } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { inNaturalOrder } from '../../knowledge/site/ranges.js';
import { withoutPort } from '../metrics/directory.js';
import type { PrometheusConnection } from '../metrics/settings.js';
import { PrometheusClient } from './client.js';

type Found = Readonly<Record<string, string | undefined>> & { readonly value: string };

/** Counters of requests served, the most telling first. */
const LOAD_NAMES = [
  'http_server_request(s|_duration)_seconds_count',
  'http_requests_total',
  'http_request_duration_seconds_count',
  'grpc_server_handled_total',
  '.*http_requests_total.*',
  '.*request_duration_seconds_count',
  '.*requests?_total',
  'mysql_global_status_queries|pg_stat_database_xact_commit|redis_commands_processed_total|apache_accesses_total',
];
/** An exporter's own scrapes, and the calls that a program makes. */
const NOT_LOAD = /^promhttp_|client|_sd_/;

const QUERIES = {
  targets: 'max by (job, instance, namespace, pod) (up)',
  // Seconds between scrapes, which holds for a Prometheus that has only just started too.
  scrapes: 'min by (job) ((timestamp(up) - min_over_time(timestamp(up)[5m:10s])) / (count_over_time(up[5m]) - 1 > 0))',
  cores: 'count by (instance) (node_cpu_seconds_total{mode="idle"})',
  memory: 'max by (instance) (node_memory_MemTotal_bytes)',
  containers: 'count by (pod) (container_cpu_usage_seconds_total)',
  limits: 'sum by (namespace, pod) (kube_pod_container_resource_limits{resource="cpu"})',
  processes: 'count by (job) (process_cpu_seconds_total)',
  loads: `count by (job, __name__) ({__name__=~"${LOAD_NAMES.join('|')}"})`,
};
type Survey = Record<keyof typeof QUERIES, Found[]>;

const asName = (text: string): string =>
  text
    .replace(/[^\p{L}\p{N}_.:@/-]+/gu, '-')
    .replace(/^[.:@/-]+|-$/g, '')
    .slice(0, 200) || 'unnamed';

const hostOf = (target: Found): string => withoutPort(target.instance ?? '');
const podOf = ({ namespace, pod }: Found): string | undefined => (namespace ? `${namespace}/${pod}` : pod);

function loadOf(job: string, { loads }: Survey): string | undefined {
  const names = loads
    .flatMap((found) => (found.job === job ? [found.__name__!] : []))
    .filter((name) => !NOT_LOAD.test(name))
    .sort();
  return LOAD_NAMES.map((pattern) => names.find((name) => new RegExp(`^(${pattern})$`).test(name))).find(Boolean);
}

interface Workload {
  readonly job: string;
  /** The counter of its requests. */
  readonly load: string | undefined;
  readonly arePods: boolean;
  readonly namespace: string;
}

class SiteDraft {
  readonly services = new Map<string, object>();
  readonly servers = new Map<string, object>();
  /** By the key that each goes above. */
  readonly comments = new Map<string, string>();
  private readonly hostsInUse = new Set<string>();
  private readonly machines;
  private readonly cores;
  private readonly memory;
  private readonly limits;

  constructor(
    private readonly survey: Survey,
    private readonly prometheus: string | PrometheusConnection,
  ) {
    const byHost = (rows: Found[]): Map<string, number> => new Map(rows.map((row) => [hostOf(row), Number(row.value)]));
    this.machines = new Set(survey.cores.map(({ instance }) => instance));
    this.cores = byHost(survey.cores);
    this.memory = byHost(survey.memory);
    this.limits = new Map(
      // A target may not say which namespace its pod is in.
      survey.limits.flatMap((found) => [podOf(found), found.pod].map((pod) => [pod, Number(found.value)] as const)),
    );
  }

  addJob(job: string, load: string | undefined): void {
    const { survey, machines } = this;
    const isSpareMachine = (target: Found): boolean =>
      machines.has(target.instance) && !this.hostsInUse.has(hostOf(target));
    const targets = survey.targets.filter(
      (target) => target.job === job && target.instance && (load || isSpareMachine(target)),
    );
    if (targets.length === 0) return;
    const arePods = load !== undefined && targets.every(({ pod }) => pod);
    // Copies of a workload in several namespaces have the same job, and their pods may have the same names.
    const namespaces = new Set(arePods ? targets.map(({ namespace }) => namespace ?? '') : ['']);
    for (const namespace of inNaturalOrder(namespaces)) {
      const own = arePods ? targets.filter((target) => (target.namespace ?? '') === namespace) : targets;
      const name = asName(namespaces.size > 1 ? `${job}-${namespace}` : job);
      this.addService(name, own, { job, load, arePods, namespace });
    }
  }

  private addService(service: string, targets: readonly Found[], { job, load, arePods, namespace }: Workload): void {
    const { survey, machines } = this;
    const hosts = targets.map(hostOf);
    // A machine's CPU and memory speak for a service only if it has the machine to itself.
    const ownsHosts =
      !arePods && new Set(hosts).size === hosts.length && !hosts.some((host) => this.hostsInUse.has(host));
    const usage =
      arePods && survey.containers.length > 0
        ? 'cadvisor'
        : !load || (ownsHosts && hosts.some((host) => this.cores.has(host)))
          ? 'node_exporter'
          : survey.processes.some((found) => found.job === job)
            ? 'process'
            : undefined;

    while (this.services.has(service)) service += '_';
    const byName = new Map(
      targets.map((target) => [arePods ? target.pod! : ownsHosts ? hostOf(target) : target.instance!, target]),
    );
    for (const written of inNaturalOrder(byName.keys())) {
      const target = byName.get(written)!;
      const host = hostOf(target);
      const name = this.servers.has(asName(written)) ? `${service}/${asName(written)}` : asName(written);
      const memory = usage === 'node_exporter' ? this.memory.get(host) : undefined;
      const cores =
        (arePods ? this.limits.get(podOf(target)) : this.cores.get(host)) ??
        (usage && usage !== 'node_exporter' ? 1 : undefined);
      this.servers.set(name, {
        service,
        cores,
        memory: memory && `${Math.floor(memory / 2 ** 20)} MiB`,
        aliases: name === written ? undefined : [written],
      });
      if (ownsHosts) this.hostsInUse.add(host);
    }

    const where = { job };
    const jobs = new Set([
      job,
      ...survey.targets.flatMap((target) =>
        usage === 'node_exporter' && machines.has(target.instance) ? [target.job] : [],
      ),
    ]);
    const scrapeSeconds = Math.max(
      0,
      ...survey.scrapes.filter((found) => jobs.has(found.job)).map(({ value }) => Number(value)),
    );
    const interval = [15, 30].find((seconds) => scrapeSeconds <= seconds * 1.25) ?? 60;
    const resource = (): unknown => (usage === 'process' ? { preset: usage, where: { job } } : usage);
    const metrics = {
      prometheus: this.prometheus,
      window: `${Math.max(1, Math.ceil(interval / 15))}m`,
      server_label: arePods ? 'pod' : undefined,
      where: namespace ? { namespace } : undefined,
      transactions: load && { rate: load, where },
      cpu: resource(),
      memory: resource(),
      latency: load?.endsWith('_seconds_count') ? { mean: load.replace(/_count$/, ''), where: { job } } : undefined,
    };
    this.services.set(service, { interval: `${interval}s`, metrics });
    const notes = [
      `${formatCount(targets.length, 'target')}.`,
      !load && 'No counter of requests was found. Add one as transactions: { rate: METRIC }.',
      !usage && 'Nothing was found that measures its CPU and memory.',
      usage && usage !== 'node_exporter' && "CPU is a share of each server's cores, so check those below.",
      arePods && 'Pods come and go. To follow them, replace its servers with pool: { driver: kubernetes, … }.',
    ];
    this.comments.set(service, notes.filter(Boolean).join('\n '));
  }
}

/** Asks a Prometheus what it scrapes, and gives the text of a site that watches it in shadow mode. */
export async function discoverSite(address: string | PrometheusConnection, siteRoot = '.'): Promise<string> {
  const connection = typeof address === 'string' ? { url: address } : address;
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(connection.url) || !URL.canParse(connection.url)) {
    throw new UserError("Give Prometheus's address with no password in it, like https://prometheus.example.com.");
  }
  const client = new PrometheusClient(connection, siteRoot, { timeoutMs: 60_000 });
  const now = Date.now();
  const answers = Object.entries(QUERIES).map(async ([name, query]) => {
    const result = await client.range(query, { from: now, to: now, step: 1000 });
    return [name, result.map(({ metric, values }) => ({ ...metric, value: values[0]![1] }))];
  });
  const survey = Object.fromEntries(await Promise.all(answers)) as Survey;

  const draft = new SiteDraft(survey, address);
  const jobs = inNaturalOrder(new Set(survey.targets.flatMap(({ job }) => job ?? []))).map((job) => ({
    job,
    load: loadOf(job, survey),
  }));
  // Applications claim their machines first. Monitoring programs come after them, and then the machines that are left.
  const rank = ({ load }: (typeof jobs)[number]): number =>
    !load ? 2 : Number(/^(prometheus|alertmanager|grafana|vm)_/.test(load));
  for (const { job, load } of jobs.sort((a, b) => rank(a) - rank(b))) draft.addJob(job, load);
  if (draft.services.size === 0) {
    throw new UserError(
      `Prometheus has ${formatCount(jobs.length, 'job')}, and none has a counter of requests or a node exporter; run init without --prometheus and write the metrics by hand.`,
    );
  }

  const document = new Document(
    { mode: 'shadow', services: draft.services, servers: draft.servers },
    { aliasDuplicateObjects: false },
  );
  document.commentBefore =
    ' Found in Prometheus. In shadow mode Headroom plans everything and changes nothing.\n' +
    ' Remove the services that you do not care about. Design values are learned from history.';
  visit(document, {
    Map(_, map, path) {
      const section = path[2] && 'key' in path[2] && isScalar(path[2].key) ? path[2].key.value : undefined;
      map.flow = path.length >= (section === 'servers' ? 5 : 9);
      if (section !== 'services' || path.length !== 3 || !isMap(map)) return;
      for (const { key } of map.items)
        if (isScalar(key)) key.commentBefore = ` ${draft.comments.get(String(key.value))}`;
    },
  });
  return document.toString({ lineWidth: 0 });
}
