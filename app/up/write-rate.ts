import { CqlError, type Flows } from '../../analyze/cql/index.js';
import { resultChanges } from '../../analyze/result-module.js';
import { compileSiteCql, placedFault } from '../../analyze/site-cql.js';
import { cqlFiles, siteScript } from '../../analyze/site-scripts.js';
import { formatNumber } from '../../knowledge/model/format.js';
import { hashId } from '../../knowledge/model/hash.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { SiteError } from '../../knowledge/site/parse.js';
import type { History } from '../../knowledge/history/history.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import type { Database } from '../../knowledge/store/database.js';
import { countResults, recordResults } from '../../knowledge/store/results.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { siteStreams } from '../streams/site-streams.js';

const ADMITTED = 'admitted-queries';
const TRIAL_ROWS = 5000;
const TRIALS = 4;
const RECENT_MS = HOUR_MS;

/** Rows a second: the best of a few commits of rows like samples, by the path that queries' rows take. */
export async function measureWriteRate(db: Database): Promise<number> {
  const feed = { name: '', readers: [], keepMs: 0 };
  const times = new Float64Array(TRIAL_ROWS).fill(Date.now());
  const measures = times.map((_, row) => Math.sqrt(row));
  const servers = Array.from(times, (_, row) => `server${row}`);
  const server = { dictionary: servers, codes: Int32Array.from(servers.keys()) };
  const columns = { time: times, server, cpu: measures, memory: measures };
  const batch = { length: TRIAL_ROWS, columns, at: times, signs: new Int8Array(TRIAL_ROWS).fill(1) };
  const shape = [
    { name: 'time', type: 'timestamp' },
    { name: 'server', type: 'text' },
    { name: 'cpu', type: 'double' },
    { name: 'memory', type: 'double' },
  ] as const;
  let leastMs = Infinity;
  for (let trial = 0; trial < TRIALS; trial++) {
    const began = performance.now();
    await recordResults(db, [{ kind: 'changes', feed, changes: resultChanges(batch, shape) }], 0);
    leastMs = Math.min(leastMs, performance.now() - began);
  }
  await recordResults(db, [{ kind: 'dropped', name: feed.name }], 0);
  return (1000 * TRIAL_ROWS) / leastMs;
}

/** What the site says of its servers, or the last hour shows if that is more. */
async function flowsOf(site: WholeSite, db: Database, history: History): Promise<Flows> {
  const members = (await readServerStates(db)).filter(({ name }) => !site.servers.has(name));
  const servers = [...site.servers.values(), ...members];
  const sampled = servers.reduce(
    (sum, { service }) => sum + 1000 / (site.services.get(service)?.interval ?? Infinity),
    0,
  );
  const rates = new Map<string, number>();
  const to = Date.now();
  const own = Array.from(siteStreams(site.source).own.values(), ({ name, stored }) => [name, stored] as const);
  for (const [name, stream] of [...Object.keys(inputStreams).map((name) => [name, name] as const), ...own]) {
    const seen = (1000 * (await history.estimateRows({ stream, from: to - RECENT_MS, to }))) / RECENT_MS;
    rates.set(name, Math.max(seen, stream === 'samples' ? sampled : 0));
  }
  const rows = new Map<string, number>();
  for (const { kind, name } of siteScript(site.source).statements)
    if (kind === 'table') rows.set(name.text, await countResults(db, name.text.toLowerCase()));
  const counts = new Map(
    Object.entries({ server: servers.length, source: servers.length, service: site.services.size }),
  );
  return {
    rate: (stream) => rates.get(stream) ?? 0,
    rows: (table) => rows.get(table) ?? servers.length,
    distinct: (column) => counts.get(column.toLowerCase().split('.').at(-1)!) || undefined,
  };
}

/** Throws a `SiteError` if the site's storing and published queries would give rows faster than the store takes them. */
export async function refuseFastQueries(site: WholeSite, db: Database, history: History): Promise<void> {
  const { statements, publications } = siteScript(site.source);
  const storing = statements.flatMap((statement) =>
    statement.kind === 'query' && statement.into ? statement.name : [],
  );
  const names = [...storing, ...publications.map(({ name }) => name)];
  // What has run is not judged again at a restart, when a busy machine would measure slow.
  const mark = hashId(
    cqlFiles(site.source),
    site.servers.size,
    [...site.services.values()].map(({ interval }) => interval),
  );
  if (names.length === 0 || (await readSnapshot(db, ADMITTED))?.value === mark) return;

  const { engine } = compileSiteCql(site);
  const flows = await flowsOf(site, db, history);
  const estimates = names.map((name) => ({ name, rate: engine.estimateRate(name.text, flows) }));
  const total = estimates.reduce((sum, { rate }) => sum + rate, 0);
  const measured = await measureWriteRate(db);
  if (total <= measured) return saveSnapshot(db, ADMITTED, mark);
  const { name, rate } = estimates.reduce((most, each) => (each.rate > most.rate ? each : most));
  const together = formatNumber(total) === formatNumber(rate) ? '' : ` (${formatNumber(total)} with the other queries)`;
  const fault = new CqlError(
    name.span,
    `"${name.text}" would store an estimated ${formatNumber(rate)} rows a second${together}, and the store writes a measured ${formatNumber(measured)}`,
    'filter or aggregate its rows, or evaluate it less often with MASTER CLOCK(…) or SLIDE',
  );
  throw new SiteError([placedFault(fault)], site.source.root);
}
