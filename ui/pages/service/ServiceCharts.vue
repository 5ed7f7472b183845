<script setup lang="ts">
import { computed } from 'vue';
import type { ServiceSeries } from '../../../app/api/types.js';
import { hasData, type Chart } from '../../charts/chart.js';
import ScatterChart from '../../charts/ScatterChart.vue';
import TimeChart from '../../charts/TimeChart.vue';
import ChoiceBar from '../../components/ChoiceBar.vue';
import EmptyState from '../../components/EmptyState.vue';
import type { TimeRange } from '../../lib/range.js';
import { resources } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import {
  axisOf,
  costChart,
  costFormats,
  loadChart,
  measureChart,
  varianceChart,
  type CostResource,
  type Measure,
} from './charts.js';

const props = defineProps<{ series: ServiceSeries; range: TimeRange }>();
const kinds = ['cpu', 'memory'] as const;
const costed = computed(() => kinds.filter((kind) => hasData(props.series[`${kind}Cost`].cost)));
const resource = useParameter<CostResource>('cost', 'cpu');
const chosen = computed(() => costed.value.find((kind) => kind === resource.value) ?? costed.value[0] ?? 'cpu');

// Not every service measures everything, and a page of empty frames would hide what it does.
const isMeasured = ({ lines }: Chart): boolean => hasData(lines[0]!.values);
const measured = (measures: readonly Measure[]): Chart[] =>
  measures.map((measure) => measureChart(props.series, measure)).filter(isMeasured);
const load = computed(() => loadChart(props.series));
const uses = computed(() => [...costed.value.map((kind) => costChart(props.series, kind)), ...measured(kinds)]);
const others = computed(() => measured(['users', 'latency', 'serving']));
const shared = computed(() => ({ axis: axisOf(props.series), onZoom: props.range.zoom }));
</script>

<template>
  <EmptyState v-if="!isMeasured(load)" class="surface" title="No load was measured in this range" icon="search">
    A chart appears here for each figure that the service reports.
  </EmptyState>
  <TimeChart v-else v-bind="shared" :chart="load" :height="230" />
  <div v-if="uses.length + others.length > 0" class="halves">
    <TimeChart v-for="chart in uses" :key="chart.title" v-bind="shared" :chart="chart" />
    <template v-if="hasData(series[`${chosen}Cost`].cost)">
      <TimeChart v-bind="shared" :chart="varianceChart(series, chosen)">
        <template v-if="costed.length > 1" #tools
          ><ChoiceBar v-model="resource" label="Resource" :choices="{ cpu: 'CPU', memory: 'Memory' }"
        /></template>
      </TimeChart>
      <ScatterChart
        :title="`${resources[chosen]} per transaction against load`"
        across="Transactions on a server"
        :x="series.columns.transactions_per_server"
        :y="series[`${chosen}Cost`].cost"
        :design="series[`${chosen}Cost`].design"
        :format="costFormats[chosen]"
      />
    </template>
    <TimeChart v-for="chart in others" :key="chart.title" v-bind="shared" :chart="chart" />
  </div>
</template>

<style scoped>
.halves > :last-child:nth-child(odd) {
  grid-column: 1 / -1;
}
</style>
