/** Strings as indexes into a dictionary. The code -1 is NULL. */
export interface TextColumn {
  readonly dictionary: readonly string[];
  readonly codes: Int32Array;
}

/** Numbers, timestamps (epoch milliseconds) and booleans (0 or 1) are doubles, and NaN is NULL. */
export type Column = Float64Array | TextColumn;

/** Rows held as columns. A column that is left out is NULL in every row. */
export interface Batch {
  readonly length: number;
  readonly columns: Readonly<Record<string, Column | undefined>>;
}

export type Value = number | string | boolean | null;
export type Row = Readonly<Record<string, Value | undefined>>;
export type ColumnKinds = Readonly<Record<string, 'number' | 'text'>>;

export const isText = (column: Column): column is TextColumn => !(column instanceof Float64Array);

/** Gives each distinct string a code, in order of first sight. */
export class DictionaryBuilder {
  readonly dictionary: string[] = [];
  private readonly codes = new Map<string, number>();

  code(text: string): number {
    let code = this.codes.get(text);
    if (code === undefined) this.codes.set(text, (code = this.dictionary.push(text) - 1));
    return code;
  }
}

export function batchFromRows(kinds: ColumnKinds, rows: readonly Row[]): Batch {
  const columns: Record<string, Column> = {};
  for (const [name, kind] of Object.entries(kinds)) {
    if (kind === 'number') {
      const values = new Float64Array(rows.length);
      for (let i = 0; i < rows.length; i++) values[i] = Number(rows[i]![name] ?? NaN);
      columns[name] = values;
    } else {
      const builder = new DictionaryBuilder();
      const codes = new Int32Array(rows.length);
      for (let i = 0; i < rows.length; i++) {
        const value = rows[i]![name] ?? null;
        codes[i] = value === null ? -1 : builder.code(String(value));
      }
      columns[name] = { dictionary: builder.dictionary, codes };
    }
  }
  return { length: rows.length, columns };
}

export function valueAt(column: Column | undefined, index: number): number | string | null {
  if (column === undefined) return null;
  if (isText(column)) return column.dictionary[column.codes[index]!] ?? null;
  return Number.isNaN(column[index]) ? null : column[index]!;
}

export function rowsOf(batch: Batch): Record<string, number | string | null>[] {
  const columns = Object.entries(batch.columns);
  return Array.from({ length: batch.length }, (_, index) => {
    const row: Record<string, number | string | null> = {};
    for (const [name, column] of columns) row[name] = valueAt(column, index);
    return row;
  });
}

/** The rows at the given indexes, in that order. Dictionaries are shared with the source. */
export function takeRows(batch: Batch, indexes: ArrayLike<number>): Batch {
  const { length } = indexes;
  const columns: Record<string, Column> = {};
  for (const [name, column] of Object.entries(batch.columns)) {
    if (column === undefined) continue;
    if (isText(column)) {
      const codes = new Int32Array(length);
      for (let i = 0; i < length; i++) codes[i] = column.codes[indexes[i]!]!;
      columns[name] = { dictionary: column.dictionary, codes };
    } else {
      const values = new Float64Array(length);
      for (let i = 0; i < length; i++) values[i] = column[indexes[i]!]!;
      columns[name] = values;
    }
  }
  return { length, columns };
}

/** The rows of [from, to), without a copy. */
export function sliceRows(batch: Batch, from: number, to: number): Batch {
  const columns: Record<string, Column> = {};
  for (const [name, column] of Object.entries(batch.columns))
    if (column)
      columns[name] = isText(column)
        ? { ...column, codes: column.codes.subarray(from, to) }
        : column.subarray(from, to);
  return { length: to - from, columns };
}

export function filterRows(batch: Batch, keep: (index: number) => boolean): Batch {
  const indexes = new Int32Array(batch.length);
  let kept = 0;
  for (let i = 0; i < batch.length; i++) if (keep(i)) indexes[kept++] = i;
  return kept === batch.length ? batch : takeRows(batch, indexes.subarray(0, kept));
}

/** One batch of all the rows. Its dictionaries hold only the strings in use. */
export function concatBatches(batches: readonly Batch[]): Batch {
  const length = batches.reduce((sum, batch) => sum + batch.length, 0);
  const columns: Record<string, Column> = {};
  const builders = new Map<string, DictionaryBuilder>();
  let offset = 0;
  for (const batch of batches) {
    for (const [name, column] of Object.entries(batch.columns)) {
      if (column === undefined) continue;
      if (!isText(column)) {
        ((columns[name] ??= new Float64Array(length).fill(NaN)) as Float64Array).set(
          column.subarray(0, batch.length),
          offset,
        );
        continue;
      }
      if (!builders.has(name)) builders.set(name, new DictionaryBuilder());
      const builder = builders.get(name)!;
      columns[name] ??= { dictionary: builder.dictionary, codes: new Int32Array(length).fill(-1) };
      const { codes } = columns[name] as TextColumn;
      const recoded = new Int32Array(column.dictionary.length).fill(-1);
      for (let i = 0; i < batch.length; i++) {
        const code = column.codes[i]!;
        if (code < 0) continue;
        if (recoded[code]! < 0) recoded[code] = builder.code(column.dictionary[code]!);
        codes[offset + i] = recoded[code]!;
      }
    }
    offset += batch.length;
  }
  return { length, columns };
}
