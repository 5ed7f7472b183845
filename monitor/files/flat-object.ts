const QUOTE = 34;
const BACKSLASH = 92;
const MAX_MEMBERS = 64;

/** Finds the keys and values of a JSON object with no nesting and no escapes, which is what nearly every row is. */
export class FlatObject {
  count = 0;
  /** Four offsets for each member: where its key and its value start and end, inside any quotes. */
  readonly spans = new Int32Array(4 * MAX_MEMBERS);
  readonly isQuoted = new Uint8Array(MAX_MEMBERS);

  /** False for any other line, valid or not. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    const { spans } = this;
    if (bytes[start] !== 123) return false;
    let at = start + 1;
    for (let member = 0; member < MAX_MEMBERS; member++) {
      if (bytes[at] === 32) at++;
      if (bytes[at] !== QUOTE) return false;
      spans[4 * member] = ++at;
      at = spans[4 * member + 1] = closingQuote(bytes, at, end);
      if (at < 0 || bytes[++at] !== 58) return false;
      if (bytes[++at] === 32) at++;
      const isQuoted = bytes[at] === QUOTE;
      this.isQuoted[member] = isQuoted ? 1 : 0;
      if (isQuoted) {
        spans[4 * member + 2] = ++at;
        at = spans[4 * member + 3] = closingQuote(bytes, at, end);
        if (at++ < 0) return false;
      } else {
        spans[4 * member + 2] = at;
        while (at < end && isBare(bytes[at]!)) at++;
        spans[4 * member + 3] = at;
        if (at === spans[4 * member + 2]) return false;
      }
      if (at >= end) return false;
      if (bytes[at] === 44) at++;
      else {
        this.count = member + 1;
        return bytes[at] === 125 && (at + 1 === end || (at + 2 === end && bytes[at + 1] === 13));
      }
    }
    return false;
  }

  hasKeys(bytes: Buffer, keys: readonly Buffer[]): boolean {
    if (keys.length !== this.count) return false;
    for (let member = 0; member < keys.length; member++) {
      const key = keys[member]!;
      const start = this.spans[4 * member]!;
      if (this.spans[4 * member + 1]! - start !== key.length) return false;
      for (let at = 0; at < key.length; at++) if (bytes[start + at] !== key[at]) return false;
    }
    return true;
  }
}

/** A byte of a number, of `true`, `false` or `null`, or of the `NaN` and `Infinity` that Python writes. */
const isBare = (byte: number): boolean =>
  (byte >= 48 && byte <= 57) || byte === 46 || byte === 45 || byte === 43 || ((byte | 32) >= 97 && (byte | 32) <= 122);

function closingQuote(bytes: Buffer, from: number, end: number): number {
  for (let at = from; at < end; at++) {
    if (bytes[at] === QUOTE) return at;
    if (bytes[at] === BACKSLASH) return -1;
  }
  return -1;
}
