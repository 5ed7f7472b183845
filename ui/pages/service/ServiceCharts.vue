<script setup lang="ts">
import { computed } from 'vue';
import type { ServiceSeries } from '../../../app/api/types.js';
import { hasData } from '../../charts/chart.js';
import ScatterChart from '../../charts/ScatterChart.vue';
import TimeChart from '../../charts/TimeChart.vue';
import ChoiceBar from '../../components/ChoiceBar.vue';
import type { TimeRange } from '../../lib/range.js';
import { resources } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import {
  axisOf,
  costChart,
  costFormats,
  furtherCharts,
  loadChart,
  measureChart,
  varianceChart,
  type CostResource,
} from './charts.js';

const props = defineProps<{ series: ServiceSeries; range: TimeRange }>();
const hasOnlyMemory = !hasData(props.series.cpuCost.cost) && hasData(props.series.memoryCost.cost);
const resource = useParameter<CostResource>('cost', hasOnlyMemory ? 'memory' : 'cpu');
const chosen = computed(() => (resource.value === 'memory' ? 'memory' : 'cpu'));
const shared = computed(() => ({ axis: axisOf(props.series), onZoom: props.range.zoom }));
</script>

<template>
  <TimeChart v-bind="shared" :chart="loadChart(series)" :height="230" />
  <div class="halves">
    <TimeChart
      v-for="kind in ['cpu', 'memory'] as const"
      :key="kind"
      v-bind="shared"
      :chart="costChart(series, kind)"
    />
    <TimeChart
      v-for="kind in ['cpu', 'memory'] as const"
      :key="kind"
      v-bind="shared"
      :chart="measureChart(series, kind)"
    />
    <TimeChart v-bind="shared" :chart="varianceChart(series, chosen)">
      <template #tools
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
    <TimeChart v-for="chart in furtherCharts(series)" :key="chart.title" v-bind="shared" :chart="chart" />
  </div>
</template>

<style scoped>
.halves > :last-child:nth-child(odd) {
  grid-column: 1 / -1;
}
</style>
