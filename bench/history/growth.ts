import { serialize } from 'node:v8';
import { Engine, Recording } from '../../analyze/cql/index.js';
import { concatBatches } from '../../analyze/cql/batch.js';
import { streamDeclarations } from '../../analyze/statements.js';
import { cpuSecondsOf } from '../cpu.js';
import { SimulatedFleet, START } from '../diagnosis/fleet.js';
import { markedIncident, shopAnalyzer } from './accuracy.js';
import { tunedFaults, untunedFaults } from './faults.js';

const SERVERS = 200;
const SAMPLES_A_MINUTE = 6;
const PAST_MINUTES = 60;

const recorded = new Date(START + 30 * 60_000).toISOString();
const QUERIES = {
  'OFFSET 1 HOUR, joined': `REGISTER QUERY q RSTREAM (SELECT a.server, a.cpu - b.cpu AS rise
    FROM (SELECT server, AVG(cpu) AS cpu FROM samples [RANGE 10 MINUTES SLIDE 1 MINUTE] GROUP BY server) AS a
    JOIN (SELECT server, AVG(cpu) AS cpu FROM samples [RANGE 10 MINUTES SLIDE 1 MINUTE OFFSET 1 HOUR] GROUP BY server) AS b
    USING (server))`,
  'DIST to an AT window': `REGISTER QUERY q RSTREAM (SELECT a.server, DIST(a.curve, b.curve) AS distance
    FROM (SELECT server, ARRAY(cpu) AS curve FROM samples [RANGE 10 MINUTES SLIDE 1 MINUTE] GROUP BY server) AS a,
         (SELECT ARRAY(cpu) AS curve FROM samples [RANGE 10 MINUTES AT '${recorded}'] WHERE server = 'web1') AS b)`,
  'INSERT INTO a table that is read': `CREATE TABLE kept (server VARCHAR, cpu DOUBLE) KEEP 10 MINUTES;
    INSERT INTO kept SELECT server, cpu FROM samples;
    REGISTER QUERY q MASTER CLOCK(1 MINUTE) SELECT server, COUNT(*) AS n FROM kept GROUP BY server`,
};

const figures = (workload: string, rows: number, seconds: number, bytes: number): object => ({
  workload,
  rows,
  us_a_row: Number(((1e6 * seconds) / rows).toFixed(2)),
  checkpoint_kb: Math.round(bytes / 1000),
});

function runQuery(workload: string, text: string, minutes: number): object {
  const fleet = new SimulatedFleet({ servers: SERVERS });
  const batches = Array.from({ length: PAST_MINUTES + minutes }, () => fleet.next(SAMPLES_A_MINUTE));
  const recording = new Recording([concatBatches(batches)], 'time');
  const engine = new Engine({ history: { read: (_, from, to) => recording.between(from, to) } });
  engine.register(streamDeclarations().samples + text);
  engine.subscribeBatches('q', () => {});
  const seconds = cpuSecondsOf(() => {
    for (let minute = PAST_MINUTES; minute < batches.length; minute++) {
      engine.push('samples', batches[minute]!);
      engine.advance(START + (minute + 1) * 60_000);
    }
  });
  return figures(workload, minutes * SAMPLES_A_MINUTE * SERVERS, seconds, engine.checkpoint().length);
}

/** The whole analysis, with the capacity queries. */
function runIncidents(count: number, servers: number, minutes: number): object {
  const faults = Object.entries({ ...tunedFaults, ...untunedFaults }).slice(0, count);
  const analyzer = shopAnalyzer(
    servers,
    faults.flatMap(([name, fault]) => markedIncident(name, fault, 12, 1)),
    () => {},
  );
  const fleet = new SimulatedFleet({ servers });
  let seconds = 0;
  for (let minute = 0; minute < minutes; minute++) {
    const batch = fleet.next(SAMPLES_A_MINUTE);
    seconds += cpuSecondsOf(() => (analyzer.push('samples', batch), analyzer.advance(fleet.time)));
  }
  return figures(
    `analysis of ${servers} servers, ${count} incidents`,
    minutes * SAMPLES_A_MINUTE * servers,
    seconds,
    serialize(analyzer.checkpoint()).length,
  );
}

export const growth = (): object[] => [
  ...Object.entries(QUERIES).flatMap(([name, text]) =>
    [60, 60, 600].map((minutes) => runQuery(name, text, minutes)).slice(1),
  ),
  ...[runIncidents(9, SERVERS, 60), runIncidents(0, SERVERS, 600)].slice(1),
  runIncidents(9, SERVERS, 60),
  runIncidents(9, SERVERS, 600),
  runIncidents(9, 10 * SERVERS, 60),
];
