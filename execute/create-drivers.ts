import type { Logger } from '../knowledge/model/logger.js';
import type { Drivers } from './drivers.js';
import { RealBackend } from './real-backend.js';
import { SiteDrivers } from './site-drivers.js';
import type { ExecuteSite } from './site.js';

/** Opens no connection and loads no driver until one is used, so each revision of a site can have its own. */
export function createDrivers(site: ExecuteSite, { logger }: { readonly logger: Logger }): Drivers {
  return new SiteDrivers(site, new RealBackend(site, logger));
}
