<script setup lang="ts">
import type uPlot from 'uplot';
import { computed, useTemplateRef } from 'vue';
import PanelCard from '../components/PanelCard.vue';
import { compact, type Formatter } from '../lib/quantities.js';
import type { Values } from './chart.js';
import ChartLegend from './ChartLegend.vue';
import { canvasFont, hueColor } from './palette.js';
import { axisStyle, closeUp, usePlot, valueAxis } from './plot.js';
import { seriesOf } from './time-options.js';

/** The values come in time order, and the latest stand out, so that a drift shows as a cloud moving. */
const props = defineProps<{
  title: string;
  across: string;
  x: Values;
  y: Values;
  design: number | null;
  format: Formatter;
}>();

const HEIGHT = 190;
const LATEST_SHARE = 0.2;

const points = computed(() => {
  const known = props.x.flatMap((x, index) => {
    const y = props.y[index] ?? null;
    return x === null || y === null ? [] : [{ x, y }];
  });
  const firstLatest = known.length * (1 - LATEST_SHARE);
  return known.map((point, index) => ({ ...point, isLatest: index >= firstLatest })).sort((a, b) => a.x - b.x);
});

const dots = (fill: string): uPlot.Series => ({ paths: () => null, points: { show: true, size: 5, width: 0, fill } });

usePlot(useTemplateRef('canvas'), {
  height: HEIGHT,
  shape: () => props.title,
  data: () => [
    [(points.value[0]?.x ?? 0) * 0.9, ...points.value.map(({ x }) => x), (points.value.at(-1)?.x ?? 0) * 1.05],
    [null, ...points.value.map(({ y, isLatest }) => (isLatest ? null : y)), null],
    [null, ...points.value.map(({ y, isLatest }) => (isLatest ? y : null)), null],
    Array.from({ length: points.value.length + 2 }, () => props.design),
  ],
  options: () => ({
    padding: [10, 12, 0, 0],
    scales: { x: { time: false }, y: { range: closeUp } },
    axes: [
      {
        ...axisStyle(),
        size: 24,
        label: props.across,
        labelFont: canvasFont(),
        labelSize: 16,
        values: (_, ticks) => ticks.map(compact),
      },
      valueAxis((value) => props.format(value)),
    ],
    series: [
      {},
      dots(hueColor('grey', 0.45)),
      dots(hueColor('blue', 0.85)),
      seriesOf({ label: 'Design', values: [], hue: 'red', look: 'limit' }),
    ],
    cursor: { show: false },
  }),
});
</script>

<template>
  <PanelCard :title="title">
    <div ref="canvas" role="img" :aria-label="title" :style="{ height: `${HEIGHT}px` }" />
    <ChartLegend
      :entries="[
        { label: 'Earlier', hue: 'grey', look: 'dot' },
        { label: 'Latest fifth', hue: 'blue', look: 'dot' },
        ...(design === null ? [] : [{ label: 'Design', hue: 'red' as const, look: 'limit', value: format(design) }]),
      ]"
    />
  </PanelCard>
</template>
