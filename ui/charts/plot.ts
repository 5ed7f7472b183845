import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import { onScopeDispose, watch, type Ref } from 'vue';
import { isDark, zone } from '../lib/preferences.js';
import type { Formatter } from '../lib/quantities.js';
import { canvasFont, themeColor } from './palette.js';
import { useWidth } from './width.js';

export const axisStyle = (): uPlot.Axis => ({
  stroke: themeColor('muted'),
  font: canvasFont(),
  grid: { stroke: themeColor('line', 0.7), width: 1 },
  ticks: { show: false },
  gap: 6,
});

export const valueAxis = (format: Formatter): uPlot.Axis => ({
  ...axisStyle(),
  size: 58,
  space: 34,
  values: (_, ticks) => ticks.map(format),
});

export const fromZero: uPlot.Range.Function = (_, min, max) => [Math.min(0, min ?? 0), max > 0 ? max * 1.12 : 1];

export const closeUp: uPlot.Range.Function = (_, min, max) => {
  const margin = Math.max((max - min) * 0.15, Math.abs(max) * 0.1) || 1;
  return [min < 0 ? min - margin : Math.max(0, min - margin), max + margin];
};

interface Drawing {
  readonly height: number;
  /** The plot is built again when this changes; new data alone only redraws it. */
  shape(): string;
  options(): Omit<uPlot.Options, 'width' | 'height'>;
  data(): uPlot.AlignedData;
}

/** Keeps a uPlot in an element, in step with its data, its width, the theme and the time zone. */
export function usePlot(element: Readonly<Ref<HTMLElement | null>>, drawing: Drawing): void {
  const width = useWidth(element);
  let plot: uPlot | undefined;
  watch([element, () => width.value > 0, drawing.shape, isDark, zone], () => {
    plot?.destroy();
    plot = undefined;
    if (!element.value || width.value === 0) return;
    const options = { legend: { show: false }, ...drawing.options(), width: width.value, height: drawing.height };
    plot = new uPlot(options, drawing.data(), element.value);
  });
  watch(width, () => width.value > 0 && plot?.setSize({ width: width.value, height: drawing.height }));
  watch(drawing.data, (data) => plot?.setData(data), { flush: 'post' });
  onScopeDispose(() => plot?.destroy());
}
