import protobuf from 'protobufjs';

export const STALE_MARKER = Symbol('stale marker');

/** An uncompressed WriteRequest. Each series is `[name, labels, [[time, value], …]]`. */
export function writeRequest(series) {
  const writer = protobuf.Writer.create();
  for (const [name, labels, samples] of series) {
    writer.uint32(10).fork();
    for (const [label, value] of Object.entries({ __name__: name, ...labels }).sort()) {
      writer.uint32(10).fork().uint32(10).string(label).uint32(18).string(value).ldelim();
    }
    for (const [time, value] of samples) {
      writer.uint32(18).fork();
      if (value === STALE_MARKER) writer.uint32(9).fixed32(2).fixed32(0x7ff00000);
      else if (value !== 0) writer.uint32(9).double(value);
      writer.uint32(16).int64(time).ldelim();
    }
    writer.ldelim();
  }
  return Buffer.from(writer.finish());
}
