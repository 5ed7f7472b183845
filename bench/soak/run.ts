// The live loop under load and one fault after another: `npm run soak -- --minutes 20 --seed 1`. Linux only.
import { cpSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { PlanListing } from '../../app/api/plan-view.js';
import { formatBytes } from '../../knowledge/model/format.js';
import { Random } from '../../scenarios/simulator/random.js';
import { HeadroomProcess, usageOf } from '../headroom-process.js';
import { faults, scratchDisk, type Stage } from './faults.js';
import { fleetAt, IN_MAINTENANCE, MAX_SERVERS, siteFiles, WAVE_MS } from './fleet.js';
import { Traffic } from './traffic.js';
import { judgeEffects, judgeGuards, judgeMemory, judgePlans, judgeProgress, judgeRows } from './verdicts.js';

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '20' },
    seed: { type: 'string', default: '1' },
    'no-mount': { type: 'boolean', default: false },
    keep: { type: 'string' },
  },
});
const lengthMs = Number(values.minutes) * 60_000;
if (!(lengthMs >= 60_000) || !Number.isInteger(Number(values.seed))) {
  console.error('--minutes takes a number from 1, and --seed a whole number.');
  process.exit(2);
}
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

const CALM_MS = 10_000;
const SETTLING_MS = 90_000;

const disk = scratchDisk(!values['no-mount']);
const headroom = await HeadroomProcess.start(siteFiles, disk.folder);
const traffic = new Traffic(headroom, new Random(Number(values.seed) + 1));
const stage: Stage = { headroom, traffic, disk, random: new Random(Number(values.seed)), mishandled: [] };
await traffic.ask('POST', 'maintenance', { servers: [IN_MAINTENANCE] });
console.log(`${values.minutes} minutes, seed ${values.seed}; the disk is ${disk.isMounted ? 'a tmpfs' : 'prlimit'}`);

type Fault = keyof typeof faults;
const inflicted = new Map<Fault, number>();
const elapsed = (): number => Date.now() - traffic.began;

async function inflictUntil(endMs: number, kinds: readonly Fault[]): Promise<void> {
  for (let round: Fault[] = []; elapsed() < endMs; await sleep(CALM_MS * (0.5 + stage.random.next()))) {
    if (round.length === 0) round = [...kinds];
    const [fault] = round.splice(stage.random.between(0, round.length - 1), 1) as [Fault];
    const at = new Date().toISOString();
    console.error(
      `${at} ${fault}: ${await faults[fault](stage)}; ${formatBytes(usageOf(headroom.pid).residentBytes)} resident`,
    );
    inflicted.set(fault, (inflicted.get(fault) ?? 0) + 1);
    // As an operator would, once the cause is gone.
    await traffic.ask('POST', 'breakers/shop/reset', {});
  }
}

// A kill would hide a leak, so one process lives through the second half.
const survivable = (Object.keys(faults) as Fault[]).filter((fault) => fault !== 'kill -9');
await inflictUntil(lengthMs / 2, ['kill -9', 'kill -9', 'kill -9', ...survivable]);
const halfway = Date.now();
const resident: number[] = [];
const weighing = setInterval(() => resident.push(usageOf(headroom.pid).residentBytes), 1000);
await inflictUntil(Math.max(lengthMs, elapsed() + lengthMs / 4), survivable);
// A short run may have been all faults, so it gets a calm wave in which to show that the loop still works.
const calmEnd = Date.now() + 1.5 * WAVE_MS;
while (judgeProgress(headroom.site, halfway).breaches.length > 0 && Date.now() < calmEnd) await sleep(1000);
clearInterval(weighing);

await traffic.stopApproving();
// A hold at the maximum brings the fleet to rest, so that a plan still running then is stuck.
await traffic.ask('PUT', 'holds/shop', { servers: MAX_SERVERS, for: '1h' });
const isAtRest = (all: readonly PlanListing[]): boolean =>
  all.every(({ state }) => state !== 'running') &&
  fleetAt(headroom.site, Date.now()).filter(({ isJoined }) => isJoined).length === MAX_SERVERS;
let plans: PlanListing[] = [];
for (const until = Date.now() + SETTLING_MS; Date.now() < until; await sleep(500))
  if (isAtRest((plans = (await traffic.plans()) ?? []))) break;
const progress = judgeProgress(headroom.site, halfway);
await traffic.stop();

const verdicts = [
  await judgeRows(traffic),
  judgePlans(traffic, plans),
  judgeEffects(headroom.site),
  judgeGuards(headroom.site, traffic.began),
  progress,
  { claim: 'Bad input refused', measured: '4xx, or 503 on a full disk', breaches: stage.mishandled },
  judgeMemory(resident),
];
await headroom.stop();
if (values.keep)
  for (const part of ['site', 'data'] as const) cpSync(headroom[part], `${values.keep}/${part}`, { recursive: true });

console.log(`Faults: ${[...inflicted].map(([fault, count]) => `${fault} × ${count}`).join(', ')}`);
for (const { claim, measured, breaches } of verdicts) {
  console.log(`${breaches.length === 0 ? 'ok    ' : 'FAILED'} ${claim}: ${measured}`);
  for (const breach of breaches.slice(0, 10)) console.log(`         ${breach.slice(0, 120)}`);
  if (breaches.length > 10) console.log(`         and ${breaches.length - 10} more`);
}
process.exitCode = verdicts.some(({ breaches }) => breaches.length > 0) ? 1 : 0;
