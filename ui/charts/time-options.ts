import uPlot from 'uplot';
import { zone } from '../lib/preferences.js';
import { DAY, dayOf, HOUR, MINUTE, minuteOf, monthOf, secondOf } from '../lib/time.js';
import type { Line, Mark } from './chart.js';
import { hueColor } from './palette.js';
import { axisStyle } from './plot.js';

function tickLabel(time: number, stepMs: number): string {
  if (stepMs < MINUTE) return secondOf(time);
  if (stepMs >= 28 * DAY) return monthOf(time);
  return stepMs >= DAY || minuteOf(time) === '00:00' ? dayOf(time) : minuteOf(time);
}

export const timeAxis = (): uPlot.Axis => ({
  ...axisStyle(),
  size: 26,
  // A phone would otherwise have room for one label on a short range.
  space: (_plot, _axis, from, to, width) => (width < 400 && to - from <= HOUR ? 46 : 76),
  grid: { show: false },
  values: (_plot, ticks, _axis, _space, stepMs) => ticks.map((time) => tickLabel(time, stepMs)),
});

export const inZone = (time: number): Date =>
  zone.value === 'utc' ? uPlot.tzDate(new Date(time), 'Etc/UTC') : new Date(time);

/** A reading with a gap on both sides has no line to show it. */
const lonePoints: uPlot.Series.Points.Filter = (plot, series) => {
  const values = plot.data[series]!;
  const isGap = (index: number): boolean => (values[index] ?? null) === null;
  return [...values.keys()].filter((index) => !isGap(index) && isGap(index - 1) && isGap(index + 1));
};

export function seriesOf({ hue, look }: Line): uPlot.Series {
  const color = hueColor(hue, look === 'faint' ? 0.5 : 1);
  const line = { stroke: color, width: 1.75, points: { show: false, size: 4, fill: color, filter: lonePoints } };
  switch (look) {
    case 'area':
      return { ...line, fill: hueColor(hue, 0.1) };
    case 'limit':
      return {
        ...line,
        width: 1.5,
        dash: [5 * devicePixelRatio, 4 * devicePixelRatio],
        paths: uPlot.paths.stepped!({ align: 1 }),
      };
    case 'faint':
      return { ...line, width: 1 };
    case 'steps':
      return { ...line, paths: uPlot.paths.stepped!({ align: 1 }) };
    case 'bars':
      return {
        stroke: color,
        width: 0,
        fill: color,
        points: { show: false },
        paths: uPlot.paths.bars!({ size: [0.7, 28], align: 1 }),
      };
    case undefined:
      return line;
  }
}

/** Each mark is a thin line under a flag; one that lasts also has a bar along the top. */
export function drawMarks(plot: uPlot, marks: readonly Mark[]): void {
  const { ctx, bbox } = plot;
  const unit = devicePixelRatio;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
  ctx.clip();
  for (const { time, until, hue } of marks) {
    const x = Math.round(plot.valToPos(time, 'x', true));
    ctx.fillStyle = hueColor(hue, 0.4);
    ctx.fillRect(x, bbox.top, unit, bbox.height);
    if (until !== undefined) ctx.fillRect(x, bbox.top - 7 * unit, plot.valToPos(until, 'x', true) - x, 3 * unit);
    ctx.fillStyle = hueColor(hue);
    ctx.beginPath();
    ctx.moveTo(x - 4 * unit, bbox.top - 7 * unit);
    ctx.lineTo(x + 5 * unit, bbox.top - 7 * unit);
    ctx.lineTo(x + unit / 2, bbox.top);
    ctx.fill();
  }
  ctx.restore();
}
