// The window t-test beside Flink, DuckDB and a hand-written loop, and then other shapes of query.
// Options: --servers 1000,10000  --windows rows,time  --events N  --only columns,rows,loop,duckdb,flink,shapes  --shape TEXT
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { formatTable } from '../../app/cli/output.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { contenders } from './contenders.js';
import { flink } from './flink.js';
import { runShape, shapes, type ShapeOutcome } from './shapes.js';
import type { Outcome, Workload } from './workload.js';

type Job = { contender: keyof typeof contenders; workload: Workload } | { shape: string; events: number };

const { values: options } = parseArgs({
  options: {
    servers: { type: 'string', default: '1000,10000,100000' },
    windows: { type: 'string', default: 'rows,time' },
    events: { type: 'string', default: '8000000' },
    only: { type: 'string', default: 'columns,rows,loop,duckdb,flink,shapes' },
    shape: { type: 'string', default: '' },
    job: { type: 'string' },
  },
});
const wanted = options.only.split(',');
const events = Number(options.events);
const millions = (outcome: { eventsPerCpuSecond: number } | undefined): string =>
  outcome ? (outcome.eventsPerCpuSecond / 1e6).toFixed(2) : '';

/** Each figure comes from a process of its own, so that none inherits another's compiled code or garbage. */
const apart = <Result>(job: Job): Result =>
  JSON.parse(
    execFileSync(process.execPath, [import.meta.filename, '--job', JSON.stringify(job)], { encoding: 'utf8' }),
  ) as Result;

function flinkOutcomes(workloads: readonly Workload[]): Outcome[] {
  try {
    return wanted.includes('flink') ? flink(workloads) : [];
  } catch (error) {
    console.error(`Flink did not run; it needs a JDK 17 and micromamba: ${messageOf(error)}`);
    process.exitCode = 1;
    return [];
  }
}

function compareWithPeers(): void {
  const workloads = options.windows
    .split(',')
    .flatMap((window) =>
      options.servers.split(',').map((servers) => ({ servers: Number(servers), window, events }) as Workload),
    );
  const flinks = flinkOutcomes(workloads);
  const table = workloads.map((workload, index) => {
    console.error(`${workload.servers} servers, window by ${workload.window}`);
    const [columns, rows, loop, duckdb] = (['columns', 'rows', 'loop', 'duckdb'] as const).map((contender) =>
      wanted.includes(contender) ? apart<Outcome>({ contender, workload }) : undefined,
    );
    const peer = Math.max(duckdb?.eventsPerCpuSecond ?? 0, flinks[index]?.eventsPerCpuSecond ?? 0);
    const times = (own: Outcome | undefined): string =>
      own && peer > 0 ? (own.eventsPerCpuSecond / peer).toFixed(1) : '';
    const alerts = new Set([columns, rows, loop, duckdb, flinks[index]].flatMap((outcome) => outcome?.alerts ?? []));
    if (alerts.size > 1) process.exitCode = 1;
    return {
      window: workload.window,
      servers: workload.servers,
      ...{ columns: millions(columns), rows: millions(rows), loop: millions(loop) },
      ...{ flink: millions(flinks[index]), duckdb: millions(duckdb) },
      ...{ 'columns/peer': times(columns), 'rows/peer': times(rows) },
      'bytes/server': columns && Math.round(columns.bytesPerServer!),
      alerts: [...alerts].join(' differs from '),
    };
  });
  console.log(`The t-test, ${events} events: millions of events per CPU-second\n${formatTable(table)}`);
}

function timeShapes(): void {
  const table = Object.keys(shapes)
    .filter((shape) => new RegExp(options.shape).test(shape))
    .map((shape) => {
      const outcome = apart<ShapeOutcome>({ shape, events: events / 2 });
      return { shape, rate: millions(outcome), results: outcome.results, 'state MB': (outcome.bytes / 1e6).toFixed(1) };
    });
  console.log(
    `Other shapes, ${events / 2} events as columns: millions of events per CPU-second\n${formatTable(table)}`,
  );
}

if (options.job) {
  const job = JSON.parse(options.job) as Job;
  console.log(
    JSON.stringify('shape' in job ? runShape(job.shape, job.events) : await contenders[job.contender](job.workload)),
  );
} else {
  console.log(`${cpus()[0]?.model}, Node ${process.version}\n`);
  if (wanted.some((name) => name !== 'shapes')) compareWithPeers();
  if (wanted.includes('shapes')) timeShapes();
}
