import { Analyzer, type QueryReport } from '../../analyze/analyzer.js';
import { designRow } from '../../analyze/capacity/designs.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { formatTable, printRows } from './output.js';

const asComment = (text: string): string => text.trimEnd().replace(/^/gm, '-- ');

/** The `designs` table, with servers that have the same row counted together. */
function designsOf(site: WholeSite): object[] {
  const rows = new Map<string, { servers: number | string }>();
  const machines = [
    ...[...site.servers.values()].map((server) => ({ service: server.service, hardware: server, isPool: false })),
    ...[...site.services.values()].flatMap(({ name, pool }) =>
      pool ? { service: name, hardware: pool.server, isPool: true } : [],
    ),
  ];
  for (const { service, hardware, isPool } of machines) {
    const {
      server: _name,
      started: _started,
      deployed: _deployed,
      ...values
    } = designRow(site.services.get(service)!, '', hardware);
    const key = JSON.stringify(values);
    rows.set(key, { servers: isPool ? 'pool' : Number(rows.get(key)?.servers ?? 0) + 1, ...values });
  }
  return [...rows.values()];
}

function describe({ name, kind, origin, cql, plan, memoryBound }: QueryReport, site: WholeSite): string {
  const statement = cql.trimEnd().replace(/;?$/, ';');
  if (kind === 'stream') return statement;
  const rows = name === 'designs' && site.services.size > 0 ? formatTable(designsOf(site)) : '';
  const notes = [`Memory: ${memoryBound}`, kind === 'query' ? plan : rows].filter(Boolean);
  return `\n-- ${name} (${origin})\n${statement}\n${asComment(notes.join('\n'))}`;
}

export function explain(folder: string, { query, format }: { query?: string; format: Format }): void {
  const site = loadSite(folder);
  const all = new Analyzer(site, { finding() {}, need() {}, services() {} }, { siteQueries: 'too' }).queries();
  const chosen = all.filter(({ name }) => query === undefined || name.toLowerCase() === query.toLowerCase());
  if (query !== undefined && chosen.length === 0) {
    throw new UserError(
      `There is no query "${query}"; ${suggest(
        query,
        all.map(({ name }) => name),
      )}`,
      'missing',
    );
  }
  if (format === 'table')
    return console.log(
      chosen
        .map((report) => describe(report, site))
        .join('\n')
        .trimStart(),
    );
  printRows(
    chosen.map(({ name, kind, origin, cql, plan, memoryBound }) => ({
      name,
      kind,
      origin,
      cql,
      plan,
      memory: memoryBound,
    })),
    format,
  );
}
