import type { Input } from '../operators/operator.js';
import { SIGN } from '../runtime/rows.js';
import { readerAt, type Kernel, type RowReader } from './kernel.js';

/** Generated code's place in the rows of an input. */
export class Cursor {
  readonly row: RowReader;
  /** How many rows are left. */
  readonly remaining: string;
  readonly hasRow: string;
  /** The instant of the next row; Infinity after the last. */
  readonly time: string;
  readonly sign: string;
  private readonly at: string;

  constructor(
    private readonly kernel: Kernel,
    private readonly input: Input,
  ) {
    const rows = kernel.define(`${kernel.slot(input)}.rows`);
    const data = kernel.define(`${rows}.data`);
    const end = kernel.define(`${rows}.length * ${input.port.rows.width}`);
    this.at = kernel.variable('0');
    this.remaining = `(${end} - ${this.at}) / ${input.port.rows.width}`;
    this.row = readerAt(data, this.at);
    this.hasRow = `${this.at} < ${end}`;
    this.time = `(${this.hasRow} ? ${data}[${this.at}] : Infinity)`;
    this.sign = this.row(SIGN);
  }

  /** Runs `body` for each row that passes the input's filter, up to the instant `last`. */
  forEach(last: string | undefined, body: () => void): void {
    const { kernel, input } = this;
    const isDue = last === undefined ? '' : ` && ${this.row(0)} <= ${last}`;
    kernel.block(`for (; ${this.hasRow}${isDue}; ${this.at} += ${input.port.rows.width})`, () => {
      kernel.require(input.where, this.row, 'continue;');
      body();
    });
  }
}
