import type { Finding } from '../../knowledge/model/finding.js';
import { formatNames } from '../../knowledge/model/format.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import { namesIn } from '../../plan/dsl/selection.js';
import type { Bounds, Expectation, FindingPattern, PlanPattern } from './scenario.js';
import type { Simulation } from './simulation.js';

const isWithin = (count: number, bounds: Bounds | undefined): boolean =>
  !bounds || (bounds.least <= count && count <= bounds.most);

function fitsFinding({ server, servers, ...fields }: FindingPattern, finding: Finding): boolean {
  return (
    Object.entries(fields).every(([key, value]) => Reflect.get(finding, key) === value) &&
    (server === undefined || finding.server === server || (finding.affected?.includes(server) ?? false)) &&
    isWithin(finding.servers ?? 0, servers)
  );
}

function fitsPlan({ operation, state, servers, reason }: PlanPattern, { plan, status }: PlanRecord): boolean {
  const changed = plan.impact.reduce((sum, { writes, provisions }) => sum + writes.length + Math.abs(provisions), 0);
  return (
    (operation ?? plan.operation) === plan.operation &&
    (state ?? status.state) === status.state &&
    isWithin(changed, servers) &&
    (reason === undefined || [...plan.reasons, status.outcome ?? ''].some((text) => text.includes(reason)))
  );
}

const describePattern = (pattern: FindingPattern | PlanPattern): string =>
  `{ ${Object.entries(pattern)
    .map(([key, value]) => `${key}: ${typeof value === 'object' ? value.text : value}`)
    .join(', ')} }`;

const describeFinding = ({ state, kind, summary }: Finding): string => `${kind} (${state}): ${summary}`;
const describePlan = ({ plan, status }: PlanRecord): string => `${plan.operation} (${status.state}): ${plan.summary}`;

/** The last few, a line each. */
const listed = (lines: readonly string[]): string =>
  lines.length === 0
    ? ' none'
    : lines
        .slice(-5)
        .map((line) => `\n    ${line}`)
        .join('');

/** Each expectation that does not hold now, with its key. */
export async function unmet(
  simulation: Simulation,
  expect: Expectation,
): Promise<[key: keyof Expectation, message: string][]> {
  const faults: [keyof Expectation, string][] = [];
  const findings = [...simulation.findings.values()];
  const plans = simulation.loop.plans();
  for (const pattern of expect.findings ?? []) {
    if (findings.some((finding) => fitsFinding(pattern, finding))) continue;
    faults.push([
      'findings',
      `expected a finding ${describePattern(pattern)}; the findings are:${listed(findings.map(describeFinding))}`,
    ]);
  }
  for (const pattern of expect.no_findings ?? []) {
    const found = findings.filter((finding) => fitsFinding(pattern, finding));
    if (found.length > 0)
      faults.push([
        'no_findings',
        `expected no finding ${describePattern(pattern)}, and found:${listed(found.map(describeFinding))}`,
      ]);
  }
  for (const pattern of expect.plans ?? []) {
    if (plans.some((record) => fitsPlan(pattern, record))) continue;
    const inactions = [...(await simulation.loop.store.shelf('inactions').all()).values()];
    const why = inactions.map(({ operation, reasons }) => `${operation} did nothing: ${reasons.join(' ')}`);
    faults.push([
      'plans',
      `expected a plan ${describePattern(pattern)}; the plans are:${listed([...plans.map(describePlan), ...why])}`,
    ]);
  }
  for (const pattern of expect.no_plans ?? []) {
    const found = plans.filter((record) => fitsPlan(pattern, record));
    if (found.length > 0)
      faults.push([
        'no_plans',
        `expected no plan ${describePattern(pattern)}, and found:${listed(found.map(describePlan))}`,
      ]);
  }
  for (const [service, bounds] of Object.entries(expect.serving ?? {})) {
    const serving = simulation.serving(service);
    if (!isWithin(serving.length, bounds))
      faults.push(['serving', `expected ${service} to have ${bounds.text} serving, and it has ${serving.length}`]);
  }
  for (const power of ['on', 'off'] as const) {
    const others = (expect[power] ?? [])
      .flatMap(namesIn)
      .filter((name) => (simulation.world.servers.get(name)?.power ?? 'off') !== power);
    if (others.length > 0) faults.push([power, `expected ${formatNames(others)} to be ${power}`]);
  }
  const notices = simulation.world.notices.map(({ title, text = '' }) => `${title} ${text}`.trim());
  for (const text of expect.notices ?? []) {
    if (!notices.some((notice) => notice.includes(text)))
      faults.push(['notices', `expected a notice with "${text}"; the notices are:${listed(notices)}`]);
  }
  return faults;
}
