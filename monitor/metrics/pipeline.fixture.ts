import { rowsOf } from '../../analyze/cql/batch.js';
import { siteFrom } from '../../testing/site.js';
import { OtlpMetricsDecoder } from '../receivers/otlp-metrics.js';
import { writeRequest } from '../receivers/remote-write.fixture.js';
import { RemoteWriteDecoder } from '../receivers/remote-write.js';
import { checkMonitor, monitorPart } from '../site.js';
import { SampleAssembler } from './assembler.js';
import { ServerDirectory } from './directory.js';
import { SeriesMapper } from './mapper.js';

export const T = Date.UTC(2027, 0, 18, 9);

export const siteWith = (metrics, more = '') =>
  siteFrom(
    `services:\n  shop:\n    metrics: ${metrics}\n${more}servers:\n  web[1-2]: { service: shop, cores: 4, address: "{server}.example.com" }`,
    monitorPart,
    checkMonitor,
  );

/** From the wire to samples, for a service with an interval of 10 s. Times are seconds after `T`. */
export function pipeline(metrics) {
  const site = siteWith(metrics);
  const mapper = new SeriesMapper(site, new ServerDirectory(site));
  const self = {
    site,
    mapper,
    remoteWrite: new RemoteWriteDecoder(mapper),
    otlp: new OtlpMetricsDecoder(mapper),
    assembler: new SampleAssembler(site),

    /** Values are 10 s apart from `from`, and undefined is a missed scrape. */
    write(name, labels, values, from = 0) {
      const samples = values.flatMap((value, index) =>
        value === undefined ? [] : [[T + (from + 10 * index) * 1000, value]],
      );
      const decoded = self.remoteWrite.decode(writeRequest([[name, { instance: 'web1:9100', ...labels }, samples]]), T);
      self.assembler.push(decoded.batch);
      return decoded;
    },

    rows: (seconds, stream = 'samples') =>
      self.assembler
        .advance(T + seconds * 1000)
        .filter((assembled) => assembled.stream === stream)
        .flatMap(({ batch, late }) =>
          rowsOf(batch).map((row) => ({ ...row, time: (row.time - T) / 1000, ...(late && { late }) })),
        ),

    report: () => mapper.reports('shop')[0],
  };
  return self;
}
