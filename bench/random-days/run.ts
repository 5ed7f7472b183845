// Whether any guard is ever broken, over many seeded days with failing drivers and competing operations.
import { parseArgs } from 'node:util';
import { printRecord } from '../../app/cli/output.js';
import { RandomDay } from '../../scenarios/simulator/random-day.js';

const { values } = parseArgs({
  options: { days: { type: 'string', default: '2000' }, seed: { type: 'string', default: '1' } },
});
const [days, firstSeed] = [Number(values.days), Number(values.seed)];

const totals = { days, removals_judged: 0, driver_failures: 0, plans: 0, guards_broken: 0 };
const states: Record<string, number> = {};
for (let seed = firstSeed; seed < firstSeed + days; seed++) {
  const { violations, plans, removalsJudged, mishaps } = await new RandomDay(seed).run();
  totals.removals_judged += removalsJudged;
  totals.driver_failures += mishaps;
  totals.plans += plans.length;
  totals.guards_broken += violations.length;
  for (const { status } of plans) states[`plans ${status.state}`] = (states[`plans ${status.state}`] ?? 0) + 1;
  if (violations.length > 0) console.error(`seed ${seed}: ${violations.slice(0, 3).join('; ')}`);
}
const { user, system } = process.cpuUsage();
printRecord({ ...totals, ...states, cpu_seconds: Math.round((user + system) / 1e6) }, 'table');
process.exitCode = totals.guards_broken > 0 ? 1 : 0;
