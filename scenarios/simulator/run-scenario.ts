import path from 'node:path';
import { batchFromRows, type Batch } from '../../analyze/cql/batch.js';
import { calendarOf } from '../../knowledge/calendar/calendar.js';
import { formatTime } from '../../knowledge/model/format.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { PlacedFault } from '../../knowledge/site/documents.js';
import type { SitePath } from '../../knowledge/site/schema.js';
import { readAll, streamColumns } from '../../monitor/files/read.js';
import { ServerDirectory } from '../../monitor/metrics/directory.js';
import { namesIn } from '../../plan/dsl/selection.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { unmet } from './expectations.js';
import type { PlacedScenario } from './read-scenarios.js';
import type { Entry } from './scenario.js';
import { approveFully, Simulation, tester, waitingPlans } from './simulation.js';

/** A Monday, so that a test with no `start` gives the same result on any day. */
const USUAL_START = { wallTime: Date.UTC(2027, 0, 18, 9) };
const MAX_SCENARIO_DAYS = 400;

function changeWorkload(
  { workload, now }: Simulation,
  { load = {}, over, cost = {}, latency = {}, leak = {}, silent }: Entry,
): void {
  const eachName = <T>(settings: Record<string, T>): [string, T][] =>
    Object.entries(settings).flatMap(([pattern, value]) => namesIn(pattern).map((name): [string, T] => [name, value]));
  for (const [service, to] of Object.entries(load)) {
    const from = workload.loads.get(service)?.(now) ?? 0;
    workload.loads.set(service, (time) => (over ? from + (to - from) * Math.min(1, (time - now) / over) : to));
  }
  for (const [name, percent] of eachName(cost)) workload.costs.set(name, percent / 100);
  for (const [name, ms] of eachName(latency)) workload.latencies.set(name, ms / 1000);
  for (const [name, bytesPerHour] of eachName(leak)) workload.leaks.set(name, { bytesPerHour, since: now });
  if (silent) workload.silent.clear();
  for (const name of silent?.flatMap(namesIn) ?? []) workload.silent.add(name);
}

async function act(simulation: Simulation, entry: Entry, index: number): Promise<void> {
  const { loop, world, now } = simulation;
  const { message, fail = [], hold, freeze, maintenance, run, parameters } = entry;
  const by = tester().name;
  // The analysis is done with this instant, so a message arrives just after it.
  if (message)
    simulation.feed(
      'messages',
      batchFromRows(
        inputStreams.messages.columns,
        message.map((row) => ({ ...row, time: now + 1 })),
      ),
    );
  for (const { action, server, times } of fail) {
    for (const subject of server === undefined ? [{}] : namesIn(server).map((name) => ({ subject: name })))
      world.fail({ action, ...subject }, 'failed', times);
  }
  const controls = [
    ...(hold
      ? [{ kind: 'hold', by, service: hold.service, servers: hold.servers, until: now + hold.for } as const]
      : []),
    ...(freeze ? [{ kind: 'freeze', by, service: freeze.service, until: now + freeze.for } as const] : []),
    ...(maintenance?.servers.flatMap(namesIn) ?? []).map(
      (server) => ({ kind: 'maintenance', by, server, until: maintenance!.for && now + maintenance!.for }) as const,
    ),
  ];
  if (controls.length > 0) await loop.commands.setControls(tester(), controls);
  if (run !== undefined) await loop.commands.run(run, tester(), `entry-${index}`, parameters);
  for (const answer of ['approve', 'reject'] as const) {
    if (entry[answer] === undefined) continue;
    const waiting = (await waitingPlans(loop)).filter(({ plan }) => plan.operation === entry[answer]);
    if (waiting.length === 0) throw new UserError(`no plan of ${entry[answer]} awaits approval`);
    for (const record of waiting)
      await (answer === 'approve' ? approveFully(loop, record) : loop.commands.reject(record.plan.id, tester()));
  }
  await simulation.settle();
}

async function readRecordings(site: WholeSite, { scenario, locate }: PlacedScenario): Promise<[InputStream, Batch][]> {
  const recordings: [InputStream, Batch][] = [];
  for (const stream of ['samples', 'messages'] as const) {
    const file = scenario[stream];
    if (file === undefined) continue;
    recordings.push([
      stream,
      await readAll(path.resolve(site.source.root, path.dirname(locate([]).file), file), streamColumns(stream)),
    ]);
  }
  return recordings;
}

/** Runs one test, and returns what failed in it. */
export async function runScenario(site: WholeSite, placed: PlacedScenario): Promise<PlacedFault[]> {
  const { scenario } = placed;
  const failures: PlacedFault[] = [];
  const fail = (at: SitePath, message: string): PlacedFault[] => (
    failures.push({ ...placed.locate(at), message }),
    failures
  );
  let at: SitePath = [];
  try {
    const recordings = await readRecordings(site, placed);
    const calendar = calendarOf(site, scenario.calendar);
    const firstRow = Math.min(
      ...recordings.map(([, { columns }]) => (columns.time as Float64Array).reduce((a, b) => Math.min(a, b), Infinity)),
    );
    const start = !scenario.start && firstRow < Infinity ? firstRow : calendar.instantOf(scenario.start ?? USUAL_START);
    const times = scenario.timeline.map(({ at }) => ('afterMs' in at ? start + at.afterMs : calendar.instantOf(at)));
    for (const [index, time] of times.entries()) {
      const earlier = index === 0 ? start : times[index - 1]! + (scenario.timeline[index - 1]!.outage ?? 0);
      if (time < earlier)
        return fail(
          ['timeline', index, 'at'],
          `${formatTime(time)} is before ${formatTime(earlier)}; keep the timeline in order, from "start"`,
        );
      if (time - start > MAX_SCENARIO_DAYS * DAY_MS)
        return fail(['timeline', index, 'at'], `a test covers at most ${MAX_SCENARIO_DAYS} days; set "start" nearer`);
    }

    const on = scenario.on && new Set(scenario.on.flatMap(namesIn));
    const simulation = new Simulation(site, {
      start,
      approveAll: scenario.approvals === 'auto',
      isOn: (server) => on?.has(server) ?? true,
      poolSize: (service) => scenario.members?.[service],
    });
    const directory = new ServerDirectory(site);
    for (const [stream, batch] of recordings) simulation.feed(stream, directory.withOwnNames(batch));
    for (const [service, capacity] of Object.entries(scenario.capacity ?? {}))
      simulation.workload.capacities.set(service, capacity);
    for (const [index, entry] of scenario.timeline.entries()) {
      at = ['timeline', index];
      // What the first entries set holds from the first sample on.
      if (times[index] === start) changeWorkload(simulation, entry);
      await simulation.advanceTo(times[index]!);
      if (times[index] !== start) changeWorkload(simulation, entry);
      await act(simulation, entry, index);
      for (const [key, message] of entry.expect ? await unmet(simulation, entry.expect) : []) {
        fail([...at, 'expect', key], `at ${formatTime(simulation.now)}, ${message}`);
      }
      if (entry.outage) await simulation.outage(simulation.now + entry.outage);
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    fail(at, error.message);
  }
  return failures;
}
