import type { Intake } from '../../knowledge/log/intake.js';
import type { Logger } from '../../knowledge/model/logger.js';
import type { Database } from '../../knowledge/store/database.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import { startCollectors, type Collectors } from '../../monitor/collectors.js';
import { mappingOf, type MonitorService, type MonitorSite } from '../../monitor/site.js';
import type { SiteKeeper } from '../up/site-keeper.js';
import type { Holdings } from './holdings.js';

interface Dependencies {
  readonly db: Database;
  readonly logger: Logger;
  readonly intake: Intake;
  readonly keeper: SiteKeeper;
  readonly holdings: Holdings;
  readonly node: string;
  readonly receives: boolean;
}

const isPulled = (service: MonitorService): boolean => Boolean(mappingOf(service)?.prometheus);

/** A node's part of the collectors. Prometheus is asked about a service only by the node that analyses it. */
export function startOwnCollectors({ keeper, holdings, intake, receives, ...deps }: Dependencies): Promise<Collectors> {
  const isOwn = (service: MonitorService): boolean =>
    isPulled(service) ? holdings.has(keeper.layout.ofService(service.name)) : receives;
  const site = (): MonitorSite => ({
    ...keeper.site,
    syslog: receives ? keeper.site.syslog : undefined,
    services: new Map([...keeper.site.services].filter(([, service]) => isOwn(service))),
  });
  // A node that wakes from a pause would otherwise fetch what its successor has logged already.
  const fenced =
    (method: 'append' | 'backfill'): Intake['append'] =>
    async (stream, batch, delivery) => {
      if (delivery?.sender === 'prometheus' && batch.length > 0) {
        await holdings.verify();
        if (![...keeper.layout.split(stream, batch).keys()].some((partition) => holdings.has(partition)))
          throw new Error('Another node now asks Prometheus about this service.');
      }
      return intake[method](stream, batch, delivery);
    };
  return startCollectors({
    ...deps,
    site,
    intake: { append: fenced('append'), backfill: fenced('backfill') },
    serverStates: () => readServerStates(deps.db),
    onSiteChange(listener) {
      keeper.onChange(listener);
      holdings.onChange(() => [...keeper.site.services.values()].some(isPulled) && listener());
    },
  });
}
