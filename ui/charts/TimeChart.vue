<script setup lang="ts">
import type uPlot from 'uplot';
import { computed, ref, useTemplateRef } from 'vue';
import PanelCard from '../components/PanelCard.vue';
import { shown } from '../lib/quantities.js';
import { momentOf } from '../lib/time.js';
import { hasData, type Chart, type Mark, type TimeAxis, type Values } from './chart.js';
import ChartLegend from './ChartLegend.vue';
import { hueColor } from './palette.js';
import { closeUp, fromZero, usePlot, valueAxis } from './plot.js';
import { drawMarks, inZone, seriesOf, timeAxis } from './time-options.js';

const {
  chart,
  axis,
  height = 190,
  onZoom,
} = defineProps<{
  chart: Chart;
  axis: TimeAxis;
  height?: number;
  onZoom?: (from: number, to: number) => void;
}>();

const MARK_REACH_PX = 7;
const lines = computed(() => chart.lines.filter((line) => hasData(line.values)));
const band = computed(() => (chart.band && hasData(chart.band.high) ? chart.band : undefined));
const pointedIndex = ref<number>();
const pointedMarks = ref<readonly Mark[]>([]);

function reading(values: Values): string {
  const index = pointedIndex.value ?? values.findLastIndex((value) => value !== null);
  return shown(values[index], chart.format);
}

const legend = computed(() => [
  ...lines.value.map((line) => ({
    ...line,
    value: line.look === 'faint' && pointedIndex.value === undefined ? undefined : reading(line.values),
  })),
  ...(band.value ? [{ ...band.value, look: 'band' }] : []),
]);

function point(plot: uPlot): void {
  const { idx, left = -1 } = plot.cursor;
  pointedIndex.value = idx ?? undefined;
  const isNear = (mark: Mark): boolean => Math.abs(plot.valToPos(mark.time, 'x') - left) < MARK_REACH_PX;
  pointedMarks.value = left >= 0 && plot.over.matches(':hover') ? (axis.marks ?? []).filter(isNear).slice(0, 4) : [];
}

function zoom(plot: uPlot): void {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width > 4) onZoom?.(Math.floor(plot.posToVal(left, 'x')), Math.ceil(plot.posToVal(left + width, 'x')));
}

// A confidence band begins very wide, and must not set the scale of a close-up.
const bandEdge = (): uPlot.Series => ({ stroke: 'transparent', points: { show: false }, auto: !chart.closeUp });

usePlot(useTemplateRef('canvas'), {
  height,
  shape: () => [chart.title, band.value?.label, ...lines.value.map((line) => line.label)].join(),
  data: () =>
    [
      axis.times,
      ...lines.value.map((line) => line.values),
      ...(band.value ? [band.value.high, band.value.low] : []),
    ] as uPlot.AlignedData,
  options: () => ({
    ms: 1,
    tzDate: inZone,
    padding: [10, 22, 0, 0],
    scales: { x: { range: () => [axis.from, axis.to] }, y: { range: chart.closeUp ? closeUp : fromZero } },
    axes: [timeAxis(), valueAxis((value) => chart.format(value))],
    series: [{}, ...lines.value.map(seriesOf), ...(band.value ? [bandEdge(), bandEdge()] : [])],
    bands: band.value
      ? [{ series: [lines.value.length + 1, lines.value.length + 2], fill: hueColor(band.value.hue, 0.18) }]
      : [],
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: Boolean(onZoom), setScale: false },
      // Only the pointer is shared: a drag on one chart is one zoom.
      sync: { key: 'time', filters: { pub: (event) => event !== 'mousedown' && event !== 'mouseup' } },
    },
    hooks: { setCursor: [point], setSelect: [zoom], draw: [(plot) => drawMarks(plot, axis.marks ?? [])] },
  }),
});
</script>

<template>
  <PanelCard :title="chart.title">
    <template #tools>
      <span v-if="pointedIndex !== undefined && axis.times[pointedIndex]" class="muted small">
        {{ momentOf(axis.times[pointedIndex]!) }}
      </span>
      <slot name="tools" />
    </template>
    <div class="frame" :style="{ height: `${height}px` }">
      <div v-if="lines.length > 0" ref="canvas" role="img" :aria-label="`${chart.title}, over time`" />
      <p v-else class="none muted">No data in this range</p>
      <ul v-if="pointedMarks.length > 0" class="marks surface small">
        <li v-for="(mark, index) in pointedMarks" :key="index">
          <i class="swatch" :style="{ background: `var(--chart-${mark.hue})` }" /> {{ mark.label }}
        </li>
      </ul>
    </div>
    <ChartLegend :entries="legend" />
  </PanelCard>
</template>

<style scoped>
.frame {
  position: relative;
}
.none {
  display: grid;
  place-content: center;
  height: 100%;
  border: 1px dashed var(--line);
  border-radius: 8px;
}
.marks {
  position: absolute;
  top: 14px;
  left: 64px;
  max-width: 70%;
  padding: 6px 10px;
  box-shadow: var(--shadow);
  pointer-events: none;
}
.frame :deep(.u-select) {
  background: color-mix(in srgb, var(--accent) 15%, transparent);
}
</style>
