import { median } from 'simple-statistics';
import { stringify } from 'yaml';
import type { Costed, Line } from '../../analyze/capacity/designs.js';
import { fitLine, type Estimate, type Fit } from '../../analyze/capacity/fit.js';
import type { Sizing } from '../../analyze/capacity/settings.js';
import { designLines, peakLoad, sizeFor, type Size } from '../../analyze/capacity/sizing.js';
import { Survey } from '../../analyze/capacity/survey.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { formatBytes, formatCount, formatNumber, formatPercent } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printRows } from './output.js';
import { chosenServices, hasRecordedInput, readRecorded, type Recorded } from './recorded-input.js';
import type { RecordedOptions } from './recorded-options.js';

type Options = RecordedOptions & { readonly format: Format; readonly sizing: Sizing };

interface Fitted {
  readonly service: string;
  readonly samples: number;
  readonly peak: number;
  readonly cpu?: Fit;
  readonly memory?: Fit;
  readonly size?: Size;
}

const resources: readonly Costed[] = ['cpu', 'memory'];
/** A cost whose interval reaches zero has not been measured. */
const isMeasured = (fit: Fit | undefined): fit is Fit => fit !== undefined && fit.cost.low > 0;

/** A load on the command line takes the place of the site's, however that was given. */
function assumptionsOf(site: WholeSite, service: string, given: Sizing): Sizing {
  const { transactions, requests_per_second, ...rest } = site.services.get(service)!.sizing ?? {};
  const hasLoad = (given.transactions ?? given.requests_per_second ?? given.users) !== undefined;
  return { ...rest, ...(!hasLoad && { transactions, requests_per_second }), ...given };
}

function surveysOf(
  site: WholeSite,
  names: readonly string[],
  { recording, services }: Recorded,
): Map<string, [Survey, number]> {
  const surveys = new Map<string, [Survey, number]>();
  for (const name of names) {
    const servers = [...services.keys()].filter((server) => services.get(server) === name);
    if (servers.length === 0) continue;
    const seen = servers.map((server) => recording.servers.get(server)!);
    const rows = seen.reduce((sum, { rows }) => sum + rows, 0);
    const step = Math.max(site.services.get(name)!.interval, median([0, ...seen.flatMap(({ steps }) => steps)]));
    surveys.set(name, [new Survey(new Map(servers.map((server, index) => [server, index])), rows, step), rows]);
  }
  for (const { stream, batch, complete } of recording.read()) {
    if (stream === 'samples') for (const [survey] of surveys.values()) survey.add(batch, complete);
  }
  for (const [survey] of surveys.values()) survey.closeSteps(Infinity);
  return surveys;
}

async function fitDesigns(site: WholeSite, options: Options): Promise<Fitted[]> {
  const recorded = await readRecorded(site, options);
  const surveys = surveysOf(site, chosenServices(site, options.service), recorded);
  recorded.recording.close();
  const fleet = new Fleet(site);
  const fitted = [...surveys].map(([name, [survey, samples]]) => {
    const service = site.services.get(name)!;
    const fitOf = (resource: Costed): Fit | undefined =>
      fitLine(survey.points[resource].sort((a, b) => a.time - b.time));
    const fits = { cpu: fitOf('cpu'), memory: service.design.memory?.model === 'heap' ? undefined : fitOf('memory') };
    const lines: Partial<Record<Costed, Line>> = designLines(service);
    for (const resource of resources) {
      const fit = fits[resource];
      if (isMeasured(fit)) lines[resource] = { idle: Math.max(0, fit.idle.value), cost: fit.cost.value };
    }
    const assumptions = assumptionsOf(site, name, options.sizing);
    const size = sizeFor(service, fleet.serversOf(name), peakLoad(assumptions) ?? survey.peak, assumptions, lines);
    return { service: name, samples, peak: survey.peak, ...fits, size };
  });
  if (fitted.some(({ cpu, memory }) => cpu ?? memory)) return fitted;
  throw new UserError('Nothing can be fitted; that takes samples with transactions that vary, and cpu or memory.');
}

function resourceYaml(resource: Costed, fit: Fit | undefined): string[] {
  if (!fit) return [];
  if (!isMeasured(fit))
    return [`      # ${resource} does not follow the load in these samples, or the load varies too little.`];
  const format = resource === 'cpu' ? (use: number): string => `${Number(use.toPrecision(3))}%` : formatBytes;
  const entry = (key: string, { value, low, high }: Estimate): string =>
    `        ${key}: ${format(Math.max(0, value))} # ${format(low)} to ${format(high)}`;
  const note = fit.outliers >= 0.01 ? ` # ${formatPercent(fit.outliers)} of the data left out as outliers` : '';
  return [`      ${resource}:${note}`, entry('idle', fit.idle), entry('per_transaction', fit.cost)];
}

function designYaml({ service, samples, peak, cpu, memory, size }: Fitted): string[] {
  const needs =
    size &&
    `${formatNumber(size.transactions)} transactions take ${formatCount(size.needed, 'server')}, ${size.with_reserve} with the reserve`;
  return [
    `  # From ${formatCount(samples, 'sample')}, with a peak load of ${formatNumber(peak)}.`,
    ...(size ? [`  # ${needs}; the bottleneck is ${size.bottleneck}.`] : []),
    `  ${stringify(service).trim()}:`,
    '    design:',
    ...(size ? [`      transactions_per_server: ${formatNumber(size.per_server)}`] : []),
    ...resourceYaml('cpu', cpu),
    ...resourceYaml('memory', memory),
  ];
}

function flatten({ service, samples, peak, size, ...fits }: Fitted): object {
  const estimates = resources.flatMap((resource) =>
    (['idle', 'cost'] as const).flatMap((key) => {
      const name = `${resource}_${key === 'cost' ? 'per_transaction' : key}`;
      const { value, low, high } = fits[resource]?.[key] ?? {};
      return Object.entries({ [name]: value, [`${name}_low`]: low, [`${name}_high`]: high });
    }),
  );
  return { service, samples, peak, ...size, ...Object.fromEntries(estimates) };
}

function sizesOf(site: WholeSite, options: Options): Size[] {
  const fleet = new Fleet(site);
  const loaded = chosenServices(site, options.service).flatMap((name) => {
    const assumptions = assumptionsOf(site, name, options.sizing);
    const load = peakLoad(assumptions);
    return load === undefined
      ? []
      : { name, size: sizeFor(site.services.get(name)!, fleet.serversOf(name), load, assumptions) };
  });
  if (loaded.length === 0) {
    throw new UserError(
      'No load is stated; give --transactions, --requests-per-second or --users, put "sizing" in a service, or give --samples.',
    );
  }
  const lacking = loaded
    .filter(({ size }) => !size)
    .map(({ name }) => `${name} has no design values to size by; add them, or fit them with --samples.`);
  if (lacking.length === loaded.length) throw new UserError(lacking.join('\n'));
  for (const line of lacking) console.error(line);
  return loaded.flatMap(({ size }) => size ?? []);
}

export async function size(folder: string, options: Options): Promise<void> {
  const site = loadSite(folder);
  if (!hasRecordedInput(options)) return printRows(sizesOf(site, options), options.format);
  const fitted = await fitDesigns(site, options);
  if (options.format !== 'table') return printRows(fitted.map(flatten), options.format);
  console.log(
    ['# Fitted design values, each with its 95% confidence interval.', 'services:', ...fitted.flatMap(designYaml)].join(
      '\n',
    ),
  );
}
