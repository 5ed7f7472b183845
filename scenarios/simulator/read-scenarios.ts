import { parseYaml, type Place, type PlacedFault } from '../../knowledge/site/documents.js';
import { validate, type PathFault } from '../../knowledge/site/issues.js';
import { SiteError } from '../../knowledge/site/parse.js';
import type { SitePath } from '../../knowledge/site/schema.js';
import { isScenarioTest } from '../../knowledge/site/source.js';
import { noSuch } from '../../plan/check/calendars.js';
import { namesIn } from '../../plan/dsl/selection.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { scenarioFile, type Scenario } from './scenario.js';

export interface PlacedScenario {
  readonly name: string;
  readonly scenario: Scenario;
  /** Where a part of it is written. */
  locate(path: SitePath): Place;
}

/** A misspelt name would make `no_plans` and the like pass for the wrong reason. */
function unknownNames(site: WholeSite, scenario: Scenario): PathFault[] {
  const services = [...site.services.keys()];
  const pools = services.filter((name) => site.services.get(name)!.pool);
  const known = {
    service: services,
    pool: pools,
    server: [...site.servers.keys()],
    'server or service': [...services, ...site.servers.keys()],
    operation: Object.keys(site.operations),
    calendar: Object.keys(site.calendars),
    rule: Object.keys(site.rules),
  };
  const faults: PathFault[] = [];
  const want = (
    what: keyof typeof known,
    path: SitePath,
    given: string | readonly (string | undefined)[] | undefined,
  ): void => {
    const isServer = what.startsWith('server');
    const names = [given].flat().flatMap((name) => (name === undefined ? [] : isServer ? namesIn(name) : name));
    const choices = new Set(names.length > 0 ? known[what] : []);
    const isMember = (name: string): boolean => isServer && pools.some((pool) => name.startsWith(`${pool}-`));
    const unknown = names.find((name) => !choices.has(name) && !isMember(name));
    if (unknown !== undefined) faults.push({ path, message: noSuch(what, unknown, choices) });
  };

  want('calendar', ['calendar'], scenario.calendar);
  want('server', ['on'], scenario.on);
  want('pool', ['members'], Object.keys(scenario.members ?? {}));
  want('service', ['capacity'], Object.keys(scenario.capacity ?? {}));
  for (const [index, entry] of scenario.timeline.entries()) {
    const at = (...keys: string[]): SitePath => ['timeline', index, ...keys];
    const { expect = {} } = entry;
    want('service', at('load'), Object.keys(entry.load ?? {}));
    for (const key of ['cost', 'latency', 'leak'] as const)
      want('server or service', at(key), Object.keys(entry[key] ?? {}));
    want('server or service', at('silent'), entry.silent);
    want(
      'server or service',
      at('fail'),
      entry.fail?.map(({ server }) => server),
    );
    want('server', at('maintenance'), entry.maintenance?.servers);
    for (const key of ['hold', 'freeze'] as const) want('service', at(key), entry[key]?.service);
    for (const key of ['run', 'approve', 'reject'] as const) want('operation', at(key), entry[key]);
    want('service', at('expect', 'serving'), Object.keys(expect.serving ?? {}));
    for (const key of ['on', 'off'] as const) want('server', at('expect', key), expect[key]);
    for (const key of ['plans', 'no_plans'] as const)
      want(
        'operation',
        at('expect', key),
        expect[key]?.map(({ operation }) => operation),
      );
    for (const key of ['findings', 'no_findings'] as const) {
      for (const what of ['service', 'server', 'rule'] as const)
        want(
          what,
          at('expect', key),
          expect[key]?.map((pattern) => pattern[what]),
        );
    }
  }
  return faults;
}

/** The site's scenario tests, or a `SiteError` with every fault in them. */
export function readScenarios(site: WholeSite): PlacedScenario[] {
  const faults: PlacedFault[] = [];
  const scenarios: PlacedScenario[] = [];
  for (const [file, text] of Object.entries(site.source.files).filter(([name]) => isScenarioTest(name))) {
    const parsed = parseYaml(file, text);
    faults.push(...parsed.faults);
    for (const document of parsed.documents) {
      const locate = (path: SitePath): Place => {
        const { line, column } = document.locate(path);
        return { file, line, column };
      };
      const { value, faults: misfits } = validate(scenarioFile, document.value);
      faults.push(...misfits.map(({ path, message }) => ({ ...locate(path), message })));
      for (const [name, scenario] of Object.entries(value?.tests ?? {})) {
        const placed = { name, scenario, locate: (path: SitePath) => locate(['tests', name, ...path]) };
        faults.push(...unknownNames(site, scenario).map(({ path, message }) => ({ ...placed.locate(path), message })));
        scenarios.push(placed);
      }
    }
  }
  if (faults.length > 0) throw new SiteError(faults, site.source.root);
  return scenarios;
}
