<script setup lang="ts">
import { computed } from 'vue';
import type { FindingView, ServiceSeries } from '../../../app/api/types.js';
import type { Chart } from '../../charts/chart.js';
import TimeChart from '../../charts/TimeChart.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, session, withQuery } from '../../lib/api.js';
import { now } from '../../lib/clock.js';
import { iso, MINUTE } from '../../lib/time.js';
import { axisOf, costChart, loadChart, measureChart, varianceChart } from '../service/charts.js';
import { useSeries } from '../service/series.js';

/** The one chart that shows a finding best, from before it began until after it ended. Without one, the load. */
const props = defineProps<{
  service: string;
  finding?: Pick<FindingView, 'kind' | 'server' | 'resource'>;
  began: string;
  ended?: string;
}>();

const marginMs = (session.value?.demo ? 1.5 : 30) * MINUTE;
const from = computed(() => iso(Date.parse(props.began) - marginMs));
const to = computed(() => {
  const end = props.ended ? Date.parse(props.ended) + marginMs : Infinity;
  return end < now.value ? iso(end) : 'now';
});
const series = useSeries(() => ({
  service: props.service,
  server: props.finding?.server,
  from: from.value,
  to: to.value,
}));

function chartOf(values: ServiceSeries): Chart {
  const { kind, resource } = props.finding ?? {};
  if (kind === 'slowdown' || resource === 'latency') return measureChart(values, 'latency');
  if (kind === 'shortage' || kind === 'surplus' || (resource !== 'cpu' && resource !== 'memory'))
    return loadChart(values);
  if (kind === 'unstable') return varianceChart(values, resource);
  return kind === 'leak' || kind === 'exhaustion' || kind === 'spike'
    ? measureChart(values, resource)
    : costChart(values, resource);
}
</script>

<template>
  <WhenLoaded v-slot="{ data }" :live="series">
    <TimeChart v-if="data.times.length > 0" :chart="chartOf(data)" :axis="axisOf(data)" :height="210">
      <template #tools>
        <RouterLink class="small" :to="withQuery(path`/services/${service}`, { server: finding?.server, from, to })"
          >All charts of {{ finding?.server ?? service }}</RouterLink
        >
      </template>
    </TimeChart>
  </WhenLoaded>
</template>
