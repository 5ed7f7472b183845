import { createDrivers } from '../../execute/create-drivers.js';
import { formatNames } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { storedShelf } from '../../knowledge/store/shelves.js';
import { recover, type Recovered } from '../../workflows/loop/recover.js';
import { serverNames } from '../../workflows/loop/server-names.js';
import { loadSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';
import { openStoredHistory } from './stored-history.js';

export interface RecoverOptions {
  readonly service?: string[];
  readonly except?: string[];
  readonly dryRun?: boolean;
  readonly data: string;
  readonly format: Format;
}

const say = (_fields: object, message: string): void => console.error(printable(message));

function requireKnown(what: string, names: readonly string[], known: ReadonlyMap<string, unknown>): void {
  const unknown = names.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new UserError(`There is no ${what} "${unknown}"; ${suggest(unknown, [...known.keys()])}`);
}

/** Someone may have their hands in these. The store may be what broke, so recovery goes on without it. */
async function serversInMaintenance(dataFolder: string): Promise<string[]> {
  try {
    const { db, close } = await openStoredHistory(dataFolder);
    const controls = await storedShelf(db, 'controls').all().finally(close);
    return [...controls.values()].flatMap((control) =>
      control.kind === 'maintenance' && Date.now() < (control.until ?? Infinity) ? control.server : [],
    );
  } catch (error) {
    say({}, `Which servers are in maintenance is not known. ${messageOf(error)}`);
    return [];
  }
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
  const inMaintenance = await serversInMaintenance(options.data);
  if (inMaintenance.length > 0) say({}, `In maintenance, and left alone: ${formatNames(inMaintenance)}.`);
  if (!dryRun) say({}, 'Powering on and rejoining servers. This takes as long as they take to boot.');
  const drivers = createDrivers(site, { logger: { info: say, warn: say, error: say } });
  const results = await recover(site, drivers, {
    services: [...new Set(services)],
    except: new Set([...except, ...inMaintenance]),
    dryRun,
    onResult,
  });
  printRows(results, options.format, { empty: 'The site has no servers.' });
  if (results.some(({ result }) => result === 'failed')) process.exitCode = 1;
}
