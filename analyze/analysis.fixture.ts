import { SimulatedFleet, START } from '../bench/diagnosis/fleet.js';
import { siteFrom } from '../testing/site.js';
import { Analyzer } from './analyzer.js';
import { batchFromRows, rowsOf } from './cql/batch.js';
import { inputStreams } from '../knowledge/model/streams.js';
import { analyzePart, checkAnalyze } from './site.js';

export { START };
export const HOUR = 3_600_000;
export const hoursOf = (time) => (time - START) / HOUR;

export const DESIGN =
  '{ transactions_per_server: 200, cpu: { idle: 2%, per_transaction: 0.4% }, memory: { idle: 600 MB, per_transaction: 2.5 MB } }';

export const shopYaml = (servers, settings = `design: ${DESIGN}`) => `
services:
  shop: { ${settings} }
servers:
  web[1-${servers}]: { service: shop, memory: 4 GB }
`;

export const analyzeSite = (files) => siteFrom(files, analyzePart, checkAnalyze);

/** An analyzer and all that it has said. */
export function watching(files, options = {}) {
  const said = { events: [], needs: [], services: [] };
  const analyzer = new Analyzer(
    analyzeSite(files),
    {
      finding: (event) => said.events.push(event),
      need: (need) => said.needs.push(need),
      services: (batch) => said.services.push(...rowsOf(batch)),
    },
    options,
  );
  const changed = (wanted, kinds) =>
    said.events
      .filter(
        ({ change, finding }) =>
          change === wanted &&
          (kinds.length > 0 ? kinds.includes(finding.kind) : !['surplus', 'shortage', 'spike'].includes(finding.kind)),
      )
      .map(({ finding }) => finding);
  return {
    ...said,
    analyzer,
    /** With no kind named, every fault that lasts. */
    opened: (...kinds) => changed('opened', kinds),
    closed: (...kinds) => changed('closed', kinds),
    push: (stream, rows) => analyzer.push(stream, batchFromRows(inputStreams[stream].columns, rows)),
    run(fleet, hours) {
      const end = fleet.time + hours * HOUR;
      while (fleet.time < end) {
        analyzer.push('samples', fleet.next(30));
        analyzer.advance(fleet.time);
      }
      return this;
    },
  };
}

/** Runs a simulated fleet of `shop` servers. */
export const simulate = (hours, options, settings = undefined) =>
  watching(shopYaml(options.servers, settings)).run(new SimulatedFleet(options), hours);

/** Multiplies what transactions cost in CPU. */
export const dearer = (sample, factor) => (sample.cpu = 2 + (sample.cpu - 2) * factor);
