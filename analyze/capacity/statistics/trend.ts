import { record } from './record.js';

/** A line through time, fitted with weights that fade over `span` samples. */
export class FadingTrend extends record('count', 'last', 'time', 'value', 'times', 'products', 'values') {
  add(time: number, value: number, span: number): void {
    if (Number.isNaN(value)) return;
    const rate = 1 / Math.min(++this.count, span);
    const timeOff = time - this.time;
    const valueOff = value - this.value;
    this.last = time;
    this.time += rate * timeOff;
    this.value += rate * valueOff;
    this.times = (1 - rate) * (this.times + rate * timeOff * timeOff);
    this.products = (1 - rate) * (this.products + rate * timeOff * valueOff);
    this.values = (1 - rate) * (this.values + rate * valueOff * valueOff);
  }

  /** For each millisecond. */
  get slope(): number {
    return this.count >= 10 ? this.products / this.times : NaN;
  }

  /** The line's value at the latest sample. */
  get level(): number {
    return this.value + this.slope * (this.last - this.time);
  }

  /** The share of the variance that the line explains. */
  get fit(): number {
    return (this.slope * this.products) / this.values;
  }
}
