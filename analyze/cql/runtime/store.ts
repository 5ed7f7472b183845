/** A piece of an operator's state. The engine measures it, checkpoints it and finds the strings that it holds. */
export interface Store<Saved = unknown> {
  readonly bytes: number;
  /** Plain data, for the structured clone algorithm. */
  save(): Saved;
  load(saved: Saved): void;
  /** Sets `live[code]` for each dictionary code held. */
  markTexts(live: Uint8Array): void;
}

/** Thrown inside an operator to stop it; the engine suspends its queries. */
export class Overrun extends Error {}

export function markColumns(
  live: Uint8Array,
  data: Float64Array,
  [from, to]: readonly [number, number],
  isText: readonly boolean[],
): void {
  const width = isText.length;
  isText.forEach((text, field) => {
    if (!text) return;
    for (let at = from * width + field; at < to * width; at += width) if (data[at]! >= 0) live[data[at]!] = 1;
  });
}

export function resized<Values extends Float64Array | Int32Array>(values: Values, length: number): Values {
  const copy = new (values.constructor as new (length: number) => Values)(length);
  copy.set(values.length > length ? values.subarray(0, length) : values);
  return copy;
}

/** A loop, since `set` and `copyWithin` cost more than a row takes to copy. */
export function copyValues(from: Float64Array, at: number, to: Float64Array, target: number, count: number): void {
  for (let i = 0; i < count; i++) to[target + i] = from[at + i]!;
}
