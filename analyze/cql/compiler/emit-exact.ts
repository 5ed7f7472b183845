import { exactComoment, SPLITTER } from '../functions/exact.js';
import type { Kernel } from './kernel.js';

// These repeat functions/exact.ts as inline code: V8 inlines only a few calls in a function, and boxes the
// doubles that it passes to the others.

export function emitSumError(kernel: Kernel, a: string, b: string, sum: string): string {
  const virtual = kernel.define(`${sum} - ${a}`);
  return kernel.define(`(${a} - (${sum} - ${virtual})) + (${b} - ${virtual})`);
}

export function emitProductError(kernel: Kernel, a: string, b: string, product: string): string {
  const [aHigh, bHigh] = [a, b].map((x) => kernel.define(`${SPLITTER} * ${x} - (${SPLITTER} * ${x} - ${x})`));
  const [aLow, bLow] = [kernel.define(`${a} - ${aHigh}`), kernel.define(`${b} - ${bHigh}`)];
  return kernel.define(
    `${aHigh} * ${bHigh} - ${product} + ${aHigh} * ${bLow} + ${aLow} * ${bHigh} + ${aLow} * ${bLow}`,
  );
}

/** n·Σxy − Σx·Σy in twice the precision of a double, and exactly when the two nearly cancel. */
export function emitComoment(kernel: Kernel, values: readonly string[]): string {
  const [n, x, xLow, y, yLow, product, productLow, error, errorLow] = values as string[] &
    Record<0 | 1 | 3 | 5, string>;
  const [left, right] = [kernel.define(`${n} * ${product}`), kernel.define(`${x} * ${y}`)];
  const leftError = emitProductError(kernel, n, product, left);
  const rightError = emitProductError(kernel, x, y, right);
  const result = kernel.define(
    `(${left} - ${right}) + ((${leftError} - ${rightError}) + (${n} * (${productLow} + ${error}) - (${x} * ${yLow} + ${xLow} * ${y})))`,
  );
  const isExact = [leftError, rightError, xLow, yLow, productLow, error].map((part) => `${part} === 0`).join(' && ');
  const exact = `${kernel.slot(exactComoment)}(${n}, [${x}, ${xLow}], [${y}, ${yLow}], [${product}, ${productLow}, ${error}, ${errorLow}])`;
  return `Math.abs(${result}) > Math.abs(${left}) * ${2 ** -46} || (${isExact}) ? ${result} : +${exact}`;
}
