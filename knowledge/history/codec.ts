import { deserialize, serialize } from 'node:v8';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { isText, type Batch, type Column } from '../../analyze/cql/batch.js';

// Lossless. Each column becomes small integers split into byte planes, which deflate then packs well.

/** A plane for each byte of the integers, least significant first. */
type Planes = Uint8Array[];

type Values =
  | {
      readonly as: 'decimal';
      readonly scale: number;
      readonly first: number;
      readonly step: number;
      readonly deltas: Planes;
    }
  | { readonly as: 'table'; readonly table: Uint8Array; readonly codes: Planes }
  | { readonly as: 'doubles'; readonly bytes: Uint8Array };

type Packed =
  | { readonly dictionary: readonly string[]; readonly codes: Planes }
  | { readonly present?: Uint8Array; readonly count: number; readonly values: Values };

const MAX_SCALE = 1e9;
const MAX_INTEGER = 2 ** 50;

/** Uses up `integers`. */
function toPlanes(integers: Float64Array): Planes {
  const planes: Planes = [];
  let largest = 0;
  for (let i = 0; i < integers.length; i++) if (integers[i]! > largest) largest = integers[i]!;
  for (; largest >= 1; largest /= 256) {
    const plane = new Uint8Array(integers.length);
    for (let i = 0; i < integers.length; i++) {
      const high = Math.floor(integers[i]! / 256);
      plane[i] = integers[i]! - high * 256;
      integers[i] = high;
    }
    planes.push(plane);
  }
  return planes;
}

function fromPlanes(planes: Planes, count: number): Float64Array {
  const integers = new Float64Array(count);
  integers.set(planes[0] ?? []);
  for (let byte = 1; byte < planes.length; byte++) {
    const [plane, worth] = [planes[byte]!, 256 ** byte];
    for (let i = 0; i < count; i++) integers[i]! += plane[i]! * worth;
  }
  return integers;
}

/** Byte k of every double, together: signs and exponents repeat even where the fractions are noise. */
function transpose(bytes: Uint8Array, rows: number, columns: number): Uint8Array<ArrayBuffer> {
  const result = new Uint8Array(bytes.length);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) result[column * rows + row] = bytes[row * columns + column]!;
  }
  return result;
}

const splitDoubles = (values: Float64Array): Uint8Array =>
  transpose(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), values.length, 8);
const joinDoubles = (bytes: Uint8Array): Float64Array => new Float64Array(transpose(bytes, 8, bytes.length / 8).buffer);

function greatestCommonDivisor(a: number, b: number): number {
  while (b !== 0) [a, b] = [b, a % b];
  return a;
}

function asDecimals(values: Float64Array): Values | undefined {
  let scale = 1;
  const isExact = (value: number): boolean =>
    Math.round(value * scale) / scale === value && Math.abs(value * scale) < MAX_INTEGER;
  for (let i = 0; i < values.length; i++) {
    if (isExact(values[i]!)) continue;
    if ((scale *= 10) > MAX_SCALE) return undefined;
    i = -1;
  }
  const first = Math.round(values[0]! * scale);
  const deltas = new Float64Array(values.length);
  let step = 0;
  for (let i = 0, before = first; i < values.length; i++) {
    const integer = Math.round(values[i]! * scale);
    deltas[i] = integer - before;
    before = integer;
    if (step !== 1) step = greatestCommonDivisor(Math.abs(deltas[i]!), step);
  }
  step ||= 1;
  for (let i = 0; i < deltas.length; i++)
    deltas[i] = deltas[i]! < 0 ? (-2 * deltas[i]!) / step - 1 : (2 * deltas[i]!) / step;
  return { as: 'decimal', scale, first, step, deltas: toPlanes(deltas) };
}

function asTable(values: Float64Array): Values | undefined {
  const codeOf = new Map<number, number>();
  const codes = new Float64Array(values.length);
  for (let i = 0; i < values.length; i++) {
    if (!codeOf.has(values[i]!)) codeOf.set(values[i]!, codeOf.size);
    if (codeOf.size > values.length * 0.7) return undefined;
    codes[i] = codeOf.get(values[i]!)!;
  }
  return { as: 'table', table: splitDoubles(Float64Array.from(codeOf.keys())), codes: toPlanes(codes) };
}

/** In place. An odd number stands for a fall; a branch on that would be mispredicted half the time. */
function addUpDeltas(deltas: Float64Array, first: number, step: number, scale: number): void {
  for (let i = 0, integer = first; i < deltas.length; i++) {
    const folded = deltas[i]!;
    const half = Math.floor(folded * 0.5);
    integer += (half - (folded - 2 * half) * folded) * step;
    deltas[i] = integer / scale;
  }
}

function unpackValues(values: Values, count: number): Float64Array {
  if (values.as === 'doubles') return joinDoubles(values.bytes);
  const result = fromPlanes(values.as === 'table' ? values.codes : values.deltas, count);
  if (values.as === 'table') {
    const table = joinDoubles(values.table);
    for (let i = 0; i < count; i++) result[i] = table[result[i]!]!;
    return result;
  }
  addUpDeltas(result, values.first, values.step, values.scale);
  return result;
}

function pack(column: Column, length: number): Packed | undefined {
  if (isText(column)) {
    const codes = new Float64Array(length);
    for (let i = 0; i < length; i++) codes[i] = column.codes[i]! + 1;
    return { dictionary: column.dictionary, codes: toPlanes(codes) };
  }
  const present = new Uint8Array(length);
  const room = new Float64Array(length);
  let count = 0;
  for (let i = 0; i < length; i++) {
    if (Number.isNaN(column[i])) continue;
    present[i] = 1;
    room[count++] = column[i]!;
  }
  if (count === 0) return undefined;
  const known = room.subarray(0, count);
  const values = asDecimals(known) ?? asTable(known) ?? { as: 'doubles', bytes: splitDoubles(known) };
  return count < length ? { present, count, values } : { count, values };
}

function unpack(packed: Packed, length: number): Column {
  if ('dictionary' in packed) {
    const codes = new Int32Array(fromPlanes(packed.codes, length));
    for (let i = 0; i < length; i++) codes[i]!--;
    return { dictionary: packed.dictionary, codes };
  }
  const known = unpackValues(packed.values, packed.count);
  if (!packed.present) return known;
  const column = new Float64Array(length);
  for (let i = 0, next = 0; i < length; i++) column[i] = packed.present[i] ? known[next++]! : NaN;
  return column;
}

/** What recurs in every chunk, and would be a quarter of a small one. Stored chunks refer to it, so it never changes. */
const dictionary = Buffer.from(
  'A\x02"\x06memoryo"\x07present"\x07doubles"\x05bytes"\x05table"\x03cpuo"\x06servero"\ndictionaryA\x01"$\0\x01"\x05codesA\x01\\\x01' +
    '$\0\x01{\x02$\0\x02I\x04A\x02"\ftransactionso"\x05countI$\0\x01{\x05{\x02$\0\x02I\x02A\x02"\xff\x0fA\x02II\0A\x02"\x04timeo"\x05countI' +
    '"\x06valueso"\x02as"\x07decimal"\x05scaleI\x02"\x05firstN\0\0"\x04stepI\x02"\x06deltasA\x01\\\x01',
  'latin1',
);

/** Rows pack best in order of key, then time. */
export function encodeChunk(batch: Batch): Uint8Array {
  const columns = Object.entries(batch.columns).flatMap(([name, column]) => {
    const packed = column && pack(column, batch.length);
    return packed ? [[name, packed]] : [];
  });
  return deflateRawSync(serialize([batch.length, columns]), { level: 3, dictionary });
}

/** For rows that will be merged within a minute, which are not worth packing. */
export const encodeUnpacked = (batch: Batch): Uint8Array => serialize(batch);

/** V8's format begins with this byte, and deflate's never does. */
const UNPACKED = 0xff;

export function decodeChunk(data: Uint8Array): Batch {
  if (data[0] === UNPACKED) return deserialize(data) as Batch;
  const [length, columns] = deserialize(inflateRawSync(data, { chunkSize: 1 << 16, dictionary })) as [
    number,
    [string, Packed][],
  ];
  return { length, columns: Object.fromEntries(columns.map(([name, packed]) => [name, unpack(packed, length)])) };
}
