import { siteSource } from '../../knowledge/site/source.js';
import { parseWholeSite } from '../../workflows/loop/site.js';

export const START = Date.parse('2027-01-04T00:00:00Z');
export const MINUTE = 60_000;

export const growAndShrink = `
  grow:
    event: { finding: shortage, service: shop }
    conditions: { spare: { service: shop, power: off } }
    actions: [{ turn-on: { from: spare, count: finding.servers }, as: added }, { join: added }]
  shrink:
    event: { finding: surplus, service: shop }
    conditions: { working: { service: shop, power: on } }
    actions: [{ turn-off: { from: working, count: finding.servers } }]`;

export const holidayTimers = `
  holiday-rest:
    event: { every: holiday, at: 01:00 }
    approval: auto
    conditions: { working: { service: shop, power: on } }
    actions: [{ turn-off: { from: working, keep: 2 } }]
  wake:
    event: { every: business day, at: 00:00 }
    approval: auto
    conditions: { resting: { service: shop, power: off } }
    actions: [{ turn-on: resting }]`;

/** A shop whose servers each carry 100, with no reserve. The first day, a Monday, is a holiday. */
export const shopYaml = ({
  service = '',
  servers = 'web[01-40]: { service: shop, boot: 5m, watts: { off: 10, idle: 100, full: 300 } }',
  operations = '',
  rest = '',
  reserve = '{ servers: 0 }',
} = {}) => `
mode: live
calendars: { local: { closed: 2027-01-04 } }
services:
  shop: { reserve: ${reserve}, design: { transactions_per_server: 100 }, ${service} }
${servers && `servers:\n  ${servers}`}
${operations && `operations:${operations}`}
${rest}`;

export const siteOf = (yaml) => parseWholeSite(siteSource('.', { 'site.yaml': yaml }));
export const shopSite = (parts = {}) => siteOf(shopYaml(parts));

export const demandOf = (minutes, loadAt) => ({
  start: START,
  loads: Float64Array.from({ length: minutes }, (_, minute) => loadAt(minute)),
});
