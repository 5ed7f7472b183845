import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import path from 'node:path';
import type { Outcome, Workload } from './workload.js';

const VERSION = '2.2.0';
const WARM_UP_EVENTS = 30_000_000;
const source = path.resolve(import.meta.dirname, '../../../bench/cql/TTest.java');

/** Flink's jars, from conda-forge, kept in the user's cache. */
function libraryFolder(): string {
  const prefix = path.join(
    process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache'),
    'headroom',
    `flink-${VERSION}`,
  );
  const find = (): string | undefined =>
    (existsSync(prefix) ? readdirSync(prefix, { recursive: true, encoding: 'utf8' }) : []).find((file) =>
      file.endsWith(`flink-dist-${VERSION}.jar`),
    );
  if (!find()) {
    const install = [
      'create',
      '-y',
      '-q',
      '--no-deps',
      '-p',
      prefix,
      '-c',
      'conda-forge',
      `apache-flink-libraries=${VERSION}`,
    ];
    execFileSync('micromamba', install, { stdio: ['ignore', 2, 2] });
  }
  return path.join(prefix, path.dirname(find()!));
}

/** Runs all the workloads in one JVM, after a warm-up. It needs a JDK 17, and micromamba the first time. */
export function flink(workloads: readonly Workload[]): Outcome[] {
  const jars = path.join(libraryFolder(), '*');
  const classes = mkdtempSync(path.join(tmpdir(), 'headroom-flink-'));
  try {
    execFileSync('javac', ['-proc:none', '-nowarn', '-cp', jars, '-d', classes, source], { stdio: ['ignore', 2, 2] });
    const warmUp = (['rows', 'time'] as const).map((window) => ({
      servers: 10_000,
      window,
      events: WARM_UP_EVENTS / 2,
    }));
    const jobs = [...warmUp, ...workloads].map(({ servers, window, events }) => `${servers},${window},${events}`);
    const java = ['-Xmx2g', '-XX:+UseParallelGC', '-cp', `${jars}${path.delimiter}${classes}`, 'TTest', ...jobs];
    const lines = execFileSync('java', java, { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] }).split('\n');
    return lines
      .filter((line) => line.startsWith('{'))
      .slice(warmUp.length)
      .map((line) => JSON.parse(line) as Outcome);
  } finally {
    rmSync(classes, { recursive: true, force: true });
  }
}
