import { UserError } from '../../knowledge/model/user-error.js';
import { ByteTable, viewOf } from '../byte-table.js';
import { OVER_LIMIT, type Match, type SeriesMapper } from '../metrics/mapper.js';
import { PointsBuilder, STALE, type PointsBatch } from '../metrics/points.js';
import { tooLarge } from './body.js';
import { MAX_ROWS } from './rows.js';

// Protocol buffer tags: the field's number, then its wire type.
const FIRST_MESSAGE = (1 << 3) | 2;
const SECOND_MESSAGE = (2 << 3) | 2;
const SAMPLE_VALUE = (1 << 3) | 1;
const SAMPLE_TIME = (2 << 3) | 0;

const MAX_LABEL_BYTES = 16_384;
const MAX_REMEMBERED_SERIES = 1_000_000;
const MAX_REMEMBERED_BYTES = 128_000_000;
const MAX_REMEMBERED_NAMES = 100_000;
const MAX_NEW_SERIES = 100_000;

const malformed = (): UserError => new UserError('The body is not a Prometheus remote write 1.0 request.');

export interface Decoded {
  readonly batch: PointsBatch;
  /** Series that were refused because too many match. */
  readonly overLimit: number;
}

/**
 * Reads remote write without a protobuf library, which would make objects and strings for every label of every sample.
 * A series seen before is recognised by the bytes of its labels; one whose name no service wants is skipped unread.
 */
export class RemoteWriteDecoder {
  private generation = -1;
  private series = new ByteTable();
  private matches: Match[] = [];
  /** The series that followed each one last time. Senders repeat their order, which saves hashing. */
  private successors: number[] = [];
  private names = new ByteTable();
  private wanted: boolean[] = [];
  private bytes: Buffer = Buffer.alloc(0);
  private view = viewOf(this.bytes);
  private at = 0;

  constructor(private readonly mapper: SeriesMapper) {}

  decode(bytes: Buffer, now: number): Decoded {
    this.refresh();
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.at = 0;
    const points = new PointsBuilder(now);
    const known = this.series.size;
    let previous = -1;
    let overLimit = 0;
    while (this.at < bytes.length) {
      const tag = this.varint();
      if (tag !== FIRST_MESSAGE) {
        this.skip(tag, bytes.length);
        continue;
      }
      const end = this.endOfField(bytes.length);
      const number = this.identify(end, previous);
      if (number >= 0) {
        if (previous >= 0) this.successors[previous] = number;
        previous = number;
        const match = this.matches[number];
        if (match === OVER_LIMIT) overLimit++;
        else if (match) this.readSamples(end, match, points);
        if (this.series.size - known > MAX_NEW_SERIES)
          throw tooLarge(`The request has over ${MAX_NEW_SERIES} new series`);
      }
      this.at = end;
    }
    return { batch: points.batch(), overLimit };
  }

  private refresh(): void {
    if (this.series.size > MAX_REMEMBERED_SERIES || this.series.storedBytes > MAX_REMEMBERED_BYTES)
      this.mapper.forget();
    if (this.generation !== this.mapper.generation) {
      this.generation = this.mapper.generation;
      this.series = new ByteTable();
      this.matches = [];
      this.successors = [];
      this.forgetNames();
    }
  }

  private forgetNames(): void {
    this.names = new ByteTable();
    this.wanted = [];
  }

  /** The number of the series whose labels begin here, or -1 if its name is not wanted. Leaves `at` after them. */
  private identify(end: number, previous: number): number {
    const { bytes, view, series } = this;
    const start = this.at;
    const guess = previous < 0 ? -1 : this.successors[previous]!;
    if (guess >= 0) {
      const after = start + series.lengthOf(guess);
      if (after < end && bytes[after] !== FIRST_MESSAGE && series.holds(guess, view, start, after)) {
        this.at = after;
        return guess;
      }
    }
    let isWanted = false;
    while (this.at < end && bytes[this.at] === FIRST_MESSAGE) {
      this.at++;
      const labelEnd = this.endOfField(end);
      if (!isWanted && this.isNameLabel(labelEnd)) {
        if (!this.wantsName(this.at + 10, labelEnd)) return -1;
        isWanted = true;
      }
      this.at = labelEnd;
    }
    if (!isWanted) return -1;
    if (this.at - start > MAX_LABEL_BYTES) throw new UserError(`A series has over ${MAX_LABEL_BYTES} bytes of labels.`);
    const after = this.at;
    const number = series.intern(view, start, after);
    if (number === this.matches.length) {
      this.matches.push(undefined);
      this.successors.push(-1);
      const labels = this.readLabels(start, after);
      this.matches[number] = this.mapper.bind(labels.get('__name__') ?? '', labels);
    }
    return number;
  }

  private isNameLabel(end: number): boolean {
    const { at, bytes, view } = this;
    // The eight bytes spell __name__.
    return (
      end - at > 10 &&
      bytes[at + 1] === 8 &&
      view.getUint32(at + 2) === 0x5f5f6e61 &&
      view.getUint32(at + 6) === 0x6d655f5f
    );
  }

  private wantsName(start: number, end: number): boolean {
    if (end - start > 1000) return false;
    if (this.names.size > MAX_REMEMBERED_NAMES) this.forgetNames();
    const number = this.names.intern(this.view, start, end);
    if (number === this.wanted.length) {
      this.wanted.push(false);
      this.at = start;
      this.wanted[number] = this.mapper.wants(this.string(SECOND_MESSAGE, end));
    }
    return this.wanted[number]!;
  }

  private readLabels(start: number, end: number): Map<string, string> {
    const labels = new Map<string, string>();
    for (this.at = start; this.at < end;) {
      this.at++;
      const labelEnd = this.endOfField(end);
      labels.set(this.string(FIRST_MESSAGE, labelEnd), this.string(SECOND_MESSAGE, labelEnd));
      this.at = labelEnd;
    }
    return labels;
  }

  /** An empty string is not written at all. */
  private string(tag: number, limit: number): string {
    if (this.at >= limit || this.bytes[this.at] !== tag) return '';
    this.at++;
    const end = this.endOfField(limit);
    const text = this.bytes.toString('utf8', this.at, end);
    this.at = end;
    return text;
  }

  private readSamples(end: number, binding: Exclude<Match, symbol | undefined>, points: PointsBuilder): void {
    const { view } = this;
    while (this.at < end) {
      const tag = this.varint();
      if (tag === FIRST_MESSAGE) throw malformed();
      if (tag !== SECOND_MESSAGE) {
        this.skip(tag, end);
        continue;
      }
      const sampleEnd = this.endOfField(end);
      let time = 0;
      let value = 0;
      let isStale = false;
      while (this.at < sampleEnd) {
        const field = this.varint();
        if (field === SAMPLE_TIME) time = this.varint();
        else if (field !== SAMPLE_VALUE || this.at + 8 > sampleEnd) this.skip(field, sampleEnd);
        else {
          value = view.getFloat64(this.at, true);
          // Prometheus ends a series with one particular NaN.
          isStale =
            value !== value && view.getUint32(this.at, true) === 2 && view.getUint32(this.at + 4, true) === 0x7ff00000;
          this.at += 8;
        }
      }
      if (this.at !== sampleEnd) throw malformed();
      if (isStale || value - value === 0) points.add(binding, time, isStale ? STALE : value);
      else points.refuse(binding);
      if (points.length > MAX_ROWS) throw tooLarge(`The request has over ${MAX_ROWS} matching samples`);
    }
  }

  private varint(): number {
    const { bytes } = this;
    if (this.at >= bytes.length) throw malformed();
    let byte = bytes[this.at++]!;
    if (byte < 128) return byte;
    let value = byte & 127;
    for (let weight = 128; byte > 127; weight *= 128) {
      if (this.at >= bytes.length || weight > 2 ** 63) throw malformed();
      byte = bytes[this.at++]!;
      value += (byte & 127) * weight;
    }
    return value;
  }

  /** Reads a length, and gives where that many bytes end. */
  private endOfField(limit: number): number {
    const length = this.varint();
    if (length > limit - this.at) throw malformed();
    return (this.at + length) | 0;
  }

  private skip(tag: number, limit: number): void {
    const type = tag % 8;
    if (type === 0) this.varint();
    else if (type === 2) this.at = this.endOfField(limit);
    else if (type === 1 || type === 5) this.at += type === 1 ? 8 : 4;
    else throw malformed();
    if (tag < 8 || this.at > limit) throw malformed();
  }
}
