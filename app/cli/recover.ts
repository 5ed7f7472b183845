import { createDrivers } from '../../execute/create-drivers.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { recover, type Recovered } from '../../workflows/loop/recover.js';
import { serverNames } from '../../workflows/loop/server-names.js';
import { loadSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';

export interface RecoverOptions {
  readonly service?: string[];
  readonly except?: string[];
  readonly dryRun?: boolean;
  readonly format: Format;
}

const say = (_fields: object, message: string): void => console.error(printable(message));

function requireKnown(what: string, names: readonly string[], known: ReadonlyMap<string, unknown>): void {
  const unknown = names.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new UserError(`There is no ${what} "${unknown}"; ${suggest(unknown, [...known.keys()])}`);
}

export async function recoverSite(folder: string, options: RecoverOptions): Promise<void> {
  const site = loadSite(folder);
  const { service: services = [...site.services.keys()], dryRun } = options;
  const except = serverNames(options.except ?? []);
  requireKnown('service', services, site.services);
  // A misspelt exception would start the very server that was to be left alone.
  requireKnown('listed server', except, site.servers);
  const onResult = ({ server, result }: Recovered): void => {
    if (result === 'recovered' || result === 'failed') say({}, `${server}: ${result}`);
  };
  if (!dryRun) say({}, 'Powering on and rejoining servers. This takes as long as they take to boot.');
  const drivers = createDrivers(site, { logger: { info: say, warn: say, error: say } });
  const results = await recover(site, drivers, {
    services: [...new Set(services)],
    except: new Set(except),
    dryRun,
    onResult,
  });
  printRows(results, options.format, { empty: 'The site has no servers.' });
  if (results.some(({ result }) => result === 'failed')) process.exitCode = 1;
}
