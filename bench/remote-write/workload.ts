import { parseArgs } from 'node:util';
import protobuf from 'protobufjs';
import { compressSync } from 'snappy';
import { fleetSite, healthySample, serverName } from '../healthy-fleet.js';

export const SERVERS = 10_000;
export const SAMPLES_A_REQUEST = 2000;

export const { values: options } = parseArgs({
  options: {
    seconds: { type: 'string', default: '30' },
    interval: { type: 'string', default: '250' },
    only: { type: 'string' },
  },
});
/** Time runs faster than at the usual 10 s, so that every sample has an interval of its own and is analysed. */
export const ROUND_MS = Number(options.interval);
export const SLACK_MS = 8000;

const METRICS = ['http_requests_total', 'cpu_busy_percent', 'memory_used_bytes'] as const;
export const SERIES = SERVERS * METRICS.length;

/** A site that maps every series. */
export function mappedSite(): Record<string, string> {
  const metrics = `{ transactions: { rate: ${METRICS[0]} }, cpu: { gauge: ${METRICS[1]} }, memory: { gauge: ${METRICS[2]} } }`;
  const settings = `{ interval: ${ROUND_MS}ms, slack: ${SLACK_MS}ms, metrics: ${metrics}, design:`;
  return { 'site.yaml': fleetSite(SERVERS)['site.yaml']!.replaceAll('{ design:', settings) };
}

/** One request's series. Its bytes are laid out once, and each round writes new values into them. */
export class Shard {
  private readonly bytes: Buffer;
  private readonly sampleEnds: number[] = [];
  private readonly totals = new Float64Array(SAMPLES_A_REQUEST);

  constructor(private readonly first: number) {
    const parts = Array.from({ length: SAMPLES_A_REQUEST }, (_, offset) => {
      const server = serverName(Math.floor((first + offset) / METRICS.length));
      const name = METRICS[(first + offset) % METRICS.length]!;
      const writer = protobuf.Writer.create().uint32(10).fork();
      for (const [label, value] of Object.entries({
        __name__: name,
        instance: `${server}:9100`,
        job: server.split('-')[0]!,
      })) {
        writer.uint32(10).fork().uint32(10).string(label).uint32(18).string(value).ldelim();
      }
      const part = writer.uint32(18).fork().uint32(9).double(1).uint32(16).int64(Date.now()).ldelim().ldelim().finish();
      this.sampleEnds.push((this.sampleEnds.at(-1) ?? 0) + part.length);
      return part;
    });
    this.bytes = Buffer.concat(parts);
  }

  body(time: number): Buffer {
    const stamp = protobuf.Writer.create().int64(time).finish();
    let sample = healthySample(time);
    this.sampleEnds.forEach((end, offset) => {
      const metric = (this.first + offset) % METRICS.length;
      if (metric === 0) sample = healthySample(time);
      this.totals[offset]! += (sample.transactions * ROUND_MS) / 1000;
      const value = metric === 0 ? Math.round(this.totals[offset]!) : metric === 1 ? sample.cpu : sample.memory;
      this.bytes.writeDoubleLE(value, end - stamp.length - 9);
      this.bytes.set(stamp, end - stamp.length);
    });
    return compressSync(this.bytes);
  }
}
