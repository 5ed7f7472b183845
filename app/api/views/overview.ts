import { bottleneckOf } from '../../../analyze/capacity/sizing.js';
import { capacityOf } from '../../../knowledge/cms/reserve.js';
import type { Finding, FindingKind, Resource } from '../../../knowledge/model/finding.js';
import type { StoredFinding } from '../../../knowledge/store/findings.js';
import { findingView, type FindingView } from './finding.js';
import { capacityPerServer, isRecent, ratio, type Picture, type SiteService } from './picture.js';

export interface ServiceSummary {
  readonly name: string;
  readonly mode: 'shadow' | 'live';
  /** `none` for a service that says `metrics: none`. */
  readonly data: 'fresh' | 'stale' | 'none';
  /** The share of the serving capacity that is free; below zero when the load is above it. */
  readonly headroom: number | null;
  readonly load: number | null;
  readonly capacity: number | null;
  /** What runs out first. */
  readonly bottleneck: Resource | null;
  /** When an open finding expects a resource to run out. */
  readonly runsOut: string | null;
  readonly serving: number;
  readonly wanted: number | null;
  readonly servers: number;
  /** How many of each kind are open. */
  readonly findings: Readonly<Partial<Record<FindingKind, number>>>;
}

export interface Overview {
  /** Least headroom first. */
  readonly services: readonly ServiceSummary[];
  readonly openFindings: number;
  /** The most urgent of the open findings; among equals, those of the service with the least headroom. */
  readonly worst: readonly FindingView[];
}

const MOST_OF_THE_WORST = 4;
/** What runs short comes before the other faults, and waste after them. */
const urgencies: Partial<Record<FindingKind, number>> = {
  shortage: 1,
  exhaustion: 1,
  leak: 1,
  surplus: -1,
  overdesign: -1,
};
const urgencyOf = ({ kind }: Finding): number => urgencies[kind] ?? 0;

function firstToRunOut(findings: readonly Finding[]): { time: string; resource?: Resource } | undefined {
  return findings
    .flatMap(({ evidence: { runs_out: time }, resource }) => (typeof time === 'string' ? [{ time, resource }] : []))
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))[0];
}

/** `open` holds this service's open findings. */
export function summarize(picture: Picture, service: SiteService, open: readonly Finding[]): ServiceSummary {
  const { name, mode } = service;
  const need = picture.needs.get(name);
  const current = need && need.load !== null && isRecent(picture, name, need.time) ? need : undefined;
  const [servers, serving] = [picture.fleet.serversOf(name), picture.fleet.serving(name)];
  const perServer = capacityPerServer(picture, name);
  const capacity = perServer === null ? null : perServer * capacityOf(serving);
  const used = capacity === 0 && current?.load ? 1 : ratio(current?.load, capacity);
  const runningOut = firstToRunOut(open);
  const hardware = servers[0]?.hardware ?? service.pool?.server;
  const findings: Partial<Record<FindingKind, number>> = {};
  for (const { kind } of open) findings[kind] = (findings[kind] ?? 0) + 1;
  return {
    name,
    mode,
    data: service.metrics === 'none' ? 'none' : current ? 'fresh' : 'stale',
    headroom: used === null ? null : 1 - used,
    load: current?.load ?? null,
    capacity,
    bottleneck: runningOut?.resource ?? (hardware && bottleneckOf(service, hardware)?.resource) ?? null,
    runsOut: runningOut?.time ?? null,
    serving: serving.length,
    wanted: current?.wanted ?? null,
    servers: servers.length,
    findings,
  };
}

// Headroom is at most 1. A service that should report and does not comes before one that never does.
const rankOf = ({ headroom, data }: ServiceSummary): number => headroom ?? (data === 'none' ? 3 : 2);

/** `open` holds the open findings, newest first. */
export function overview(picture: Picture, open: readonly StoredFinding[]): Overview {
  const byService = new Map(Array.from(picture.site.services.keys(), (name) => [name, [] as Finding[]]));
  for (const finding of open) byService.get(finding.service ?? '')?.push(finding);
  const services = Array.from(picture.site.services.values(), (service) =>
    summarize(picture, service, byService.get(service.name)!),
  );
  services.sort((a, b) => rankOf(a) - rankOf(b));
  const places = new Map(services.map(({ name }, place) => [name, place]));
  const placeOf = ({ service = '' }: Finding): number => places.get(service) ?? places.size;
  const worst = open.toSorted((a, b) => urgencyOf(b) - urgencyOf(a) || placeOf(a) - placeOf(b));
  return { services, openFindings: open.length, worst: worst.slice(0, MOST_OF_THE_WORST).map(findingView) };
}
