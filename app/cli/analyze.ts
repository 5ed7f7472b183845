import { median } from 'simple-statistics';
import { Analyzer } from '../../analyze/analyzer.js';
import { unobservedState } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { formatCount, formatDuration, formatTime } from '../../knowledge/model/format.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printRows } from './output.js';
import { chosenServices, readRecorded, type Recorded } from './recorded-input.js';
import type { RecordedOptions } from './recorded-options.js';

interface StateChange {
  readonly time: number;
  readonly state: ServerState;
  readonly isGone?: boolean;
}

/** The site as the recording shows it: only the services with samples, each at the pace at which they were taken. */
function siteAsRecorded(site: WholeSite, { recording, services }: Recorded): WholeSite {
  const steps = new Map([...services.values()].map((service) => [service, [] as number[]]));
  for (const [server, service] of services) steps.get(service)!.push(...recording.servers.get(server)!.steps);
  const adjusted = [...site.services].map(([name, service]) => {
    const own = steps.get(name);
    if (!own)
      return [name, { ...service, metrics: 'none' as const, min_servers: 0, events: {}, interval: DAY_MS }] as const;
    const step = own.length > 0 ? Math.round(median(own) / 1000) * 1000 : 0;
    if (step <= 1.5 * service.interval) return [name, service] as const;
    console.error(`The samples of ${name} are ${formatDuration(step)} apart, so that is taken as its interval.`);
    return [name, { ...service, interval: step }] as const;
  });
  return { ...site, services: new Map(adjusted) };
}

/** A server serves from its first sample on. A member of a pool leaves after its last. */
function stateChanges(site: WholeSite, { recording, services }: Recorded): StateChange[] {
  const changes = [...services].flatMap(([name, service]): StateChange[] => {
    const { first, last } = recording.servers.get(name)!;
    const state = { ...unobservedState(name, service, false), since: first };
    const arrival = { time: Math.floor(first) - 1, state };
    return site.servers.has(name)
      ? [arrival]
      : [arrival, { time: Math.floor(last) + site.services.get(service)!.interval - 1, state, isGone: true }];
  });
  return changes.sort((a, b) => a.time - b.time);
}

function progressLine(total: number): (done: number) => void {
  const { isTTY } = process.stderr;
  let showAt = Date.now() + (isTTY ? 1000 : 10_000);
  return (done) => {
    if (isTTY && done === total) process.stderr.write('\x1b[K');
    if (done === total || Date.now() < showAt) return;
    showAt = Date.now() + (isTTY ? 250 : 10_000);
    const line = `Analyzed ${done} of ${total} rows (${Math.floor((100 * done) / total)}%)`;
    process.stderr.write(isTTY ? `\x1b[K${line}\r` : `${line}\n`);
  };
}

/** The openings and closings of findings, in time order. */
function replay(given: WholeSite, recorded: Recorded): Finding[] {
  const { recording, services } = recorded;
  const site = siteAsRecorded(given, recorded);
  const findings: Finding[] = [];
  const measured = new Set(services.values());
  const analyzer = new Analyzer(
    site,
    {
      finding({ change, finding }) {
        const isAboutSupply = finding.kind === 'shortage' || finding.kind === 'surplus';
        if (change !== 'updated' && (!isAboutSupply || measured.has(finding.service!))) findings.push(finding);
      },
      need() {},
      services() {},
    },
    { siteQueries: 'too' },
  );
  const off = ({ name, service }: { name: string; service: string }): ServerState => ({
    ...unobservedState(name, service, true),
    power: 'off',
  });
  analyzer.setServerStates([...site.servers.values()].map(off), []);

  const changes = stateChanges(site, recorded);
  const showProgress = progressLine(recording.rows);
  let [done, next] = [0, 0];
  for (const { stream, batch, complete } of recording.read()) {
    analyzer.push(stream, batch);
    while (next < changes.length && changes[next]!.time <= complete) {
      const { time } = changes[next]!;
      const together: StateChange[] = [];
      while (changes[next]?.time === time) together.push(changes[next++]!);
      analyzer.advance(time);
      const gone = together.filter(({ isGone }) => isGone).map(({ state }) => state.name);
      analyzer.setServerStates(
        together.filter(({ isGone }) => !isGone).map(({ state }) => state),
        gone,
      );
    }
    analyzer.advance(complete);
    showProgress((done += batch.length));
  }
  return findings.sort((a, b) => a.time - b.time);
}

export async function analyze(folder: string, options: RecordedOptions & { format: Format }): Promise<void> {
  const site = loadSite(folder);
  chosenServices(site, options.service);
  const recorded = await readRecorded(site, options);
  const { recording } = recorded;
  const findings = replay(site, recorded).filter(
    ({ service }) => options.service === undefined || service === options.service,
  );
  recording.close();

  const rows = findings.map((finding) => ({
    ...finding,
    time: formatTime(finding.time),
    began: finding.began === undefined ? undefined : formatTime(finding.began),
  }));
  const span = `${formatTime(recording.first)} to ${formatTime(recording.last)}`;
  const empty = `No findings in ${formatCount(recording.rows, 'row')}, from ${span}.`;
  if (options.format !== 'table') return printRows(rows, options.format);
  // In a table a closing needs no second copy of the sentence.
  const shown = rows.map((row) => ({
    ...row,
    subject: row.server ?? row.source ?? row.service,
    summary: row.state === 'open' ? row.summary : '',
  }));
  printRows(shown, 'table', { columns: ['time', 'state', 'kind', 'cause', 'subject', 'summary'], empty });
}
