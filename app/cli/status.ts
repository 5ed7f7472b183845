import {
  formatBytes,
  formatCount,
  formatDuration,
  formatNumber,
  formatPercent,
  formatTime,
} from '../../knowledge/model/format.js';
import { openStates } from '../../knowledge/model/plan-record.js';
import type { PlanListing } from '../api/plan-view.js';
import type {
  Attention,
  Drift,
  Overview,
  ServerRow,
  ServiceEntry,
  ServiceSeries,
  ServiceSummary,
  ServiceView,
} from '../api/types.js';
import type { ClientOptions } from './client-options.js';
import { Client } from './client.js';
import { printable, printRecord, printRows } from './output.js';

const known = (value: number | null, format: (value: number) => string = formatNumber): string =>
  value === null ? '-' : format(value);

function readable(service: ServiceSummary): Record<string, string> {
  const unmeasured = { fresh: 'learning', stale: 'no fresh data', none: 'not measured' }[service.data];
  return {
    service: service.name,
    mode: service.mode,
    headroom: service.headroom === null ? unmeasured : `${Math.round(service.headroom * 100)}%`,
    load: known(service.load),
    capacity: known(service.capacity),
    serving: `${service.serving}/${service.servers}`,
    wanted: known(service.wanted),
    bottleneck: service.bottleneck ?? '-',
    'time left': service.runsOut ? formatDuration(Math.max(0, Date.parse(service.runsOut) - Date.now())) : '-',
    findings:
      Object.entries(service.findings)
        .map(([kind, open]) => (open > 1 ? `${kind} x${open}` : kind))
        .join(', ') || '-',
  };
}

async function printOneService(client: Client, name: string, { format }: ClientOptions): Promise<void> {
  const [service, open] = await Promise.all([
    client.get<ServiceView>(`/api/v1/services/${encodeURIComponent(name)}`),
    client.list<PlanListing>('/api/v1/plans', { service: name, state: openStates.join(',') }),
  ]);
  if (format !== 'table') return printRecord(service, format);
  printRecord(readable(service), format);
  const doing = { acting: 'acting', asking: 'waiting for approval', nothing: 'doing nothing' }[service.doing];
  const plans = open.map(
    ({ id, operation, state, summary }) =>
      `Plan ${id} of ${operation} ${state === 'running' ? 'is running' : 'awaits approval'}: ${summary}`,
  );
  console.log(
    [`\nHeadroom is ${doing}.`, ...[...plans, ...service.reasons].map((line) => `- ${printable(line)}`)].join('\n'),
  );
}

export async function printStatus(service: string | undefined, options: ClientOptions): Promise<void> {
  const client = new Client(options);
  if (service !== undefined) return printOneService(client, service, options);
  const [{ services }, attention] = await Promise.all([
    client.get<Overview>('/api/v1/overview'),
    client.get<Attention>('/api/v1/attention'),
  ]);
  if (options.format === 'json') return printRecord({ ...attention, services }, 'json');
  if (options.format !== 'table') return printRows(services, options.format);
  printRows(services.map(readable), 'table', { empty: 'The site has no services.' });
  console.log(
    `\n${formatCount(attention.openFindings, 'finding')} open; ${formatCount(attention.awaitingApproval, 'plan')} awaiting approval.`,
  );
  if (attention.frozen) console.log('Headroom is frozen, and starts no changes.');
  for (const line of attention.troubles.flatMap((trouble) => trouble.split('\n'))) console.log(printable(line));
}

interface SeriesOptions extends ClientOptions {
  readonly server?: string;
  readonly from: string;
  readonly to: string;
  readonly marks?: boolean;
}

export async function printSeries(service: string, options: SeriesOptions): Promise<void> {
  const { server, from, to, format } = options;
  const series = await new Client(options).get<ServiceSeries>(
    `/api/v1/services/${encodeURIComponent(service)}/series`,
    { server, from, to },
  );
  if (options.marks)
    return printRows(series.marks, format, {
      columns: ['time', 'type', 'id', 'text'],
      empty: 'Nothing happened in that range.',
    });
  const costColumns = (['cpu', 'memory'] as const).flatMap((resource) => {
    const { cost, design, learned: _, ...statistics } = series[`${resource}Cost`];
    const named = Object.entries({ ...statistics, design: cost.map(() => design) });
    return [
      [`${resource}_cost`, cost] as const,
      ...named.map(([name, values]) => [`${resource}_cost_${name}`, values] as const),
    ];
  });
  const columns = [...Object.entries(series.columns), ...costColumns];
  const rows = series.times.map((time, row) => ({
    time: formatTime(time),
    ...Object.fromEntries(columns.map(([name, values]) => [name, values[row]])),
  }));
  printRows(rows, format, {
    columns: ['time', 'transactions', 'forecast', 'capacity', 'cpu', 'memory', 'cpu_cost_mean', 'memory_cost_mean'],
    empty: 'There are no data in that range.',
  });
}

export async function printServers({ url, format, ...filter }: ClientOptions & Record<string, string>): Promise<void> {
  const servers = await new Client({ url }).list<ServerRow>('/api/v1/cms/servers', filter);
  const rowOf = ({ name, service, condition, transactions, cpu, memory, cost, labels }: ServerRow): object => ({
    name,
    service,
    condition,
    transactions: known(transactions),
    cpu: known(cpu, (percent) => formatPercent(percent / 100)),
    memory: known(memory, formatBytes),
    'cost/design': known(cost, formatPercent),
    labels: Object.entries(labels).map((label) => label.join('=')),
  });
  printRows(format === 'table' ? servers.map(rowOf) : servers, format, { empty: 'No server matches.' });
}

export async function printServices(options: ClientOptions): Promise<void> {
  const services = await new Client(options).list<ServiceEntry>('/api/v1/cms/services');
  const rowOf = ({ minServers: min, maxServers: max, dependsOn, neededBy, ...rest }: ServiceEntry): object => ({
    ...rest,
    min,
    max,
    'depends on': dependsOn,
    'needed by': neededBy,
  });
  printRows(options.format === 'table' ? services.map(rowOf) : services, options.format, {
    empty: 'The site has no services.',
  });
}

export async function printDrift(options: ClientOptions): Promise<void> {
  const drift = await new Client(options).list<Drift>('/api/v1/cms/drift');
  printRows(drift, options.format, {
    columns: ['service', 'server', 'field', 'declared', 'observed'],
    empty: 'Nothing has drifted.',
  });
}
