import type { Finding } from '../../../knowledge/model/finding.js';
import { formatCount, formatNumber } from '../../../knowledge/model/format.js';
import type { Need } from '../../../knowledge/model/need.js';
import type { Service } from '../../../knowledge/site/schema.js';
import type { Supply } from './supply.js';

/** The difference between the servers that a service has and those it should have. */
export interface Gap {
  readonly kind: 'shortage' | 'surplus';
  /** How many servers to start or to stop. */
  readonly servers: number;
  readonly summary: string;
  readonly evidence: Finding['evidence'];
}

function describe(kind: Gap['kind'], servers: number, why: string, need: Need, supply: Supply): Gap {
  const { service, load, peak, capacityPerServer, needed, wanted } = need;
  const { serving, starting, bootMs } = supply;
  const change = kind === 'shortage' ? `${servers} more` : `${servers} fewer`;
  return {
    kind,
    servers,
    summary: `${service} has ${formatCount(serving, 'server')} serving${starting ? ` and ${starting} starting` : ''}, and needs ${change}. ${why}`,
    evidence: {
      load,
      peak,
      capacity_per_server: capacityPerServer,
      needed,
      wanted,
      serving,
      starting,
      boot_seconds: bootMs / 1000,
    },
  };
}

/** `sustained` is the load that the last three samples all reached. */
export function gapOf(service: Service, need: Need, supply: Supply, sustained: number): Gap | null {
  const { wanted, needed, capacityPerServer } = need;
  const present = supply.serving + supply.starting;
  if (wanted === null || needed === null || capacityPerServer === null) {
    const missing = service.min_servers - present - supply.unobserved;
    return missing > 0 ? describe('shortage', missing, `Its minimum is ${service.min_servers}.`, need, supply) : null;
  }
  // With no load to go by, a server that has not been observed yet may well be serving.
  const lacking = wanted - present - (need.load === null ? supply.unobserved : 0);
  if (lacking > 0) return describe('shortage', lacking, need.reasons.join(' '), need, supply);
  const beyondLimit = supply.wanted(needed) - present;
  if (beyondLimit > 0 && sustained > (supply.servingSize + supply.starting) * capacityPerServer) {
    const why = `A load of ${formatNumber(sustained)} is more than they can carry, but max_servers is ${service.max_servers}.`;
    return describe('shortage', beyondLimit, why, need, supply);
  }
  if (!need.fresh || supply.serving <= wanted) return null;
  return describe('surplus', supply.serving - wanted, need.reasons.join(' '), need, supply);
}
