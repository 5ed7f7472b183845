import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

/** `cpu` is in percent. It is absent until there are two readings to compare. */
export interface Usage {
  readonly cpu?: number;
  readonly memory: number;
}

/** Gives undefined while there is nothing to measure. */
export type UsageSampler = () => Promise<Usage | undefined>;

export async function machineSampler(): Promise<UsageSampler> {
  const { cpuCurrentLoad } = await import('systeminformation/cpu-current-load');
  const { mem } = await import('systeminformation/mem');
  let isFirst = true;
  return async () => {
    const [{ currentLoad }, { total, available }] = await Promise.all([cpuCurrentLoad(), mem()]);
    // The first reading is the average since the machine started.
    const cpu = isFirst ? undefined : currentLoad;
    isFirst = false;
    return { cpu, memory: total - available };
  };
}

interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly names: readonly string[];
  /** Tells a process from a later one with the same id. */
  readonly started: string;
  readonly cpuSeconds: number;
  /** The whole CPU time of the descendants that have ended. */
  readonly reapedSeconds: number;
  memory(): number;
}

function readText(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code!)) return '';
    throw error;
  }
}

const TICKS_PER_SECOND = 100;

function linuxProcess(pid: number): Process[] {
  const stat = readText(`/proc/${pid}/stat`);
  const nameEnd = stat.lastIndexOf(')');
  const fields = stat.slice(nameEnd + 2).split(' ');
  if (nameEnd < 0 || fields[0] === 'Z') return [];
  const name = stat.slice(stat.indexOf('(') + 1, nameEnd);
  // The kernel keeps only 15 characters of a name.
  const program = name.length < 15 ? [] : [path.basename(readText(`/proc/${pid}/cmdline`).split('\0')[0]!)];
  return [
    {
      pid,
      parent: Number(fields[1]),
      names: [name, ...program],
      started: fields[19]!,
      cpuSeconds: (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND,
      reapedSeconds: (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND,
      memory: () => 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readText(`/proc/${pid}/status`))?.[1] ?? 0),
    },
  ];
}

/** On Linux systeminformation would start `ps` for each sample, which alone costs more than the rest of the agent. */
async function listProcesses(only?: readonly number[]): Promise<Process[]> {
  if (process.platform === 'linux')
    return (only ?? readdirSync('/proc').map(Number).filter(Boolean)).flatMap(linuxProcess);
  const { processes } = await import('systeminformation/processes');
  return (await processes()).list.map((found) => ({
    pid: found.pid,
    parent: found.parentPid,
    names: [found.name],
    started: '',
    cpuSeconds: found.cpuTime ?? NaN,
    reapedSeconds: 0,
    memory: () => found.memRss * 1024,
  }));
}

/** Between two readings. If the first missed no process, those that are new spent all their time since. */
function secondsSpent(before: ReadonlyMap<number, Process>, found: readonly Process[], wasWhole: boolean): number {
  const lasting = new Set(
    found.filter(({ pid, started }) => before.get(pid)?.started === started).map(({ pid }) => pid),
  );
  if (lasting.size === 0) return NaN;
  const counted = new Map<number, number>();
  for (const ended of before.values()) {
    if (lasting.has(ended.pid)) continue;
    let heir = ended.parent;
    while (before.has(heir) && !lasting.has(heir) && before.get(heir)!.parent !== heir) heir = before.get(heir)!.parent;
    counted.set(heir, (counted.get(heir) ?? 0) + ended.cpuSeconds + ended.reapedSeconds);
  }
  return found.reduce((sum, { pid, cpuSeconds, reapedSeconds }) => {
    if (!lasting.has(pid)) return sum + (wasWhole ? cpuSeconds + reapedSeconds : 0);
    const earlier = before.get(pid)!;
    const ofEnded = Math.max(0, reapedSeconds - earlier.reapedSeconds - (counted.get(pid) ?? 0));
    return sum + cpuSeconds - earlier.cpuSeconds + ofEnded;
  }, 0);
}

export interface ProcessChoice {
  readonly names: readonly string[];
  readonly pidFiles: readonly string[];
  /** The cores that count as 100%. */
  readonly cores: number;
}

const SEARCH_EVERY_MS = 30_000;

/** Measures the chosen processes and their descendants together. They may start, stop and restart at any time. */
export function processSampler({ names, pidFiles, cores }: ProcessChoice): UsageSampler {
  let known = new Map<number, Process>();
  let readAt = 0;
  let searchedAt = -Infinity;
  let searchedFor = '';

  const choose = (all: readonly Process[], pids: readonly number[]): Process[] => {
    const others = all.filter(({ pid }) => pid !== process.pid);
    const chosen = new Set(
      others.filter((one) => pids.includes(one.pid) || one.names.some((name) => names.includes(name))),
    );
    for (const { pid } of chosen) for (const child of others) if (child.parent === pid) chosen.add(child);
    return [...chosen];
  };

  return async () => {
    const pids = pidFiles.map((file) => Number.parseInt(readText(file))).filter((pid) => pid > 0);
    let found = choose(await listProcesses([...new Set([...known.keys(), ...pids])]), pids);
    const now = performance.now();
    const wasWhole = searchedAt === readAt && searchedFor === pids.join();
    const hasReaped = found.some(({ pid, reapedSeconds }) => reapedSeconds !== known.get(pid)?.reapedSeconds);
    const changed = hasReaped || found.length !== known.size || searchedFor !== pids.join();
    if (found.length === 0 ? names.length > 0 : changed || now - searchedAt > SEARCH_EVERY_MS) {
      found = choose(await listProcesses(), pids);
      searchedAt = now;
      searchedFor = pids.join();
    }
    const cpu = (100 * secondsSpent(known, found, wasWhole)) / ((now - readAt) / 1000) / cores;
    known = new Map(found.map((one) => [one.pid, one]));
    readAt = now;
    if (found.length === 0) return undefined;
    return {
      cpu: Number.isNaN(cpu) ? undefined : cpu,
      memory: found.reduce((sum, one) => sum + one.memory(), 0),
    };
  };
}
