/** A view of one group's state inside the array that holds the state of all groups. */
export class Cursor {
  cells: Float64Array = new Float64Array(0);
  base = 0;

  /** Moves the view. Nothing is copied or allocated. */
  at(cells: Float64Array, base: number): this {
    this.cells = cells;
    this.base = base;
    return this;
  }
}

interface RecordClass<Field extends string> {
  new (): Cursor & Record<Field, number>;
  /** In doubles. */
  readonly width: number;
}

/** A base class whose named numbers live in a typed array. All of them start at zero. */
export function record<const Field extends string>(...fields: Field[]): RecordClass<Field> {
  class Fields extends Cursor {
    static readonly width = fields.length;
  }
  fields.forEach((field, index) =>
    Object.defineProperty(Fields.prototype, field, {
      get(this: Cursor) {
        return this.cells[this.base + index];
      },
      set(this: Cursor, value: number) {
        this.cells[this.base + index] = value;
      },
    }),
  );
  return Fields as unknown as RecordClass<Field>;
}

export const clamp = (value: number, low: number, high: number): number =>
  value < low ? low : value > high ? high : value;
