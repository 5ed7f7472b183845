import path from 'node:path';
import { z } from 'zod';
import { UserError } from '../model/user-error.js';
import { isMapping, parseYaml, type PlacedFault, type YamlDocument } from './documents.js';
import { validate } from './issues.js';
import * as q from './quantities.js';
import { referenceFaults } from './references.js';
import {
  serverKeys,
  serviceKeys,
  siteKeys,
  type Site,
  type SiteFault,
  type SitePart,
  type SitePath,
} from './schema.js';
import { resolveServers } from './servers.js';
import { isScenarioTest, type SiteSource } from './source.js';

export class SiteError extends UserError {
  constructor(
    readonly faults: readonly PlacedFault[],
    root: string,
  ) {
    const near = path.relative('.', root);
    const folder = near.startsWith('..') ? root : near;
    super(faults.map((f) => `${path.join(folder, f.file)}:${f.line}:${f.column}: ${f.message}`).join('\n'));
  }
}

/** The schemas of a site, a service and a server, with a part's keys added. */
export function siteSchemas(part: SitePart): Record<'site' | 'server', z.ZodType<Record<string, unknown>>> {
  const service = z.strictObject({ ...serviceKeys, ...part.service });
  const site = z.strictObject({
    ...siteKeys,
    services: z.record(q.name, service).default({}),
    servers: z.record(z.string(), z.unknown()).default({}),
    ...part.site,
  });
  return { site, server: z.strictObject({ ...serverKeys, ...part.server }) };
}

/** Files add keys to each other's mappings. One value set twice is a fault, so their order never matters. */
function mergeDocuments(documents: readonly YamlDocument[], faults: PlacedFault[]): Record<string, unknown> {
  const merge = (
    into: Record<string, unknown>,
    from: Record<string, unknown>,
    at: SitePath,
    document: YamlDocument,
  ) => {
    const merged = new Map(Object.entries(into));
    for (const [key, value] of Object.entries(from)) {
      const held = merged.get(key);
      const path = [...at, key];
      if (isMapping(held) && isMapping(value)) merged.set(key, merge(held, value, path, document));
      else if (held === undefined || held === value) merged.set(key, value);
      else {
        const { file, line } = locate(documents, path);
        faults.push({
          ...document.locate(path),
          message: `${path.join('.')} is also set at ${file}:${line}; keep one of the two`,
        });
      }
    }
    return Object.fromEntries(merged);
  };
  return documents.reduce<Record<string, unknown>>((site, document) => {
    if (isMapping(document.value)) return merge(site, document.value, [], document);
    faults.push({
      ...document.locate([]),
      message: 'a site file holds a mapping; start it with a key such as "services:"',
    });
    return site;
  }, {});
}

function locate(documents: readonly YamlDocument[], at: SitePath): ReturnType<YamlDocument['locate']> {
  return documents
    .map((document) => document.locate(at))
    .reduce((best, place) => (place.depth > best.depth ? place : best));
}

function report(faults: readonly PlacedFault[], root: string): SiteError {
  const distinct = new Map(
    faults.map(({ file, line, column, message }) => [
      `${file}:${line}:${column}:${message}`,
      { file, line, column, message },
    ]),
  );
  const ordered = [...distinct.values()].sort(
    (a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column,
  );
  return new SiteError(ordered, root);
}

/** Parses and checks a site, or throws a `SiteError` that holds every fault. */
export function parseSite<Part extends SitePart>(
  source: SiteSource,
  part: Part,
  check: (site: Site<Part>) => Iterable<SiteFault> = () => [],
): Site<Part> {
  const parsed = Object.entries(source.files)
    .filter(([file]) => /\.ya?ml$/i.test(file) && !isScenarioTest(file))
    .map(([file, text]) => parseYaml(file, text));
  const documents = parsed.flatMap((file) => file.documents);
  const faults = parsed.flatMap((file) => file.faults);
  const raw = mergeDocuments(documents, faults);
  if (faults.length > 0) throw report(faults, source.root);

  const schemas = siteSchemas(part);
  const top = validate(schemas.site, raw);
  const {
    servers,
    origin,
    faults: serverFaults,
  } = resolveServers(isMapping(raw.servers) ? raw.servers : {}, schemas.server);
  const place = (fault: SiteFault): PlacedFault =>
    'path' in fault ? { ...locate(documents, fault.path), message: fault.message } : fault;
  if (!top.value || serverFaults.length > 0) throw report([...top.faults, ...serverFaults].map(place), source.root);

  const { mode, services: settings } = top.value as { mode: string; services: Record<string, { mode?: string }> };
  const services = new Map(
    Object.keys(settings)
      .sort()
      .map((name) => [name, { ...settings[name], name, mode: settings[name]!.mode ?? mode }]),
  );
  const site = { ...top.value, source, services, servers } as unknown as Site<Part>;

  const unplaced = new Map<string, SiteFault>();
  for (const fault of [...referenceFaults(site as Site), ...check(site)]) {
    const atOrigin = 'path' in fault ? { ...fault, path: origin(fault.path) } : fault;
    unplaced.set(JSON.stringify(atOrigin), atOrigin);
  }
  if (unplaced.size > 0) throw report([...unplaced.values()].map(place), source.root);
  return site;
}
