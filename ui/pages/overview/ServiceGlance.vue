<script setup lang="ts">
import TimeChart from '../../charts/TimeChart.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { serviceLink } from '../../lib/links.js';
import { axisOf, costChart, loadChart } from '../service/charts.js';
import { usualSpan, useSeries } from '../service/series.js';

const props = defineProps<{ service: string }>();
const series = useSeries(() => ({ service: props.service, from: `now-${usualSpan()}`, to: 'now' }));
</script>

<template>
  <WhenLoaded v-slot="{ data }" :live="series">
    <div class="halves">
      <TimeChart
        v-for="chart in [loadChart(data), costChart(data, 'cpu')]"
        :key="chart.title"
        :chart="chart"
        :axis="axisOf(data)"
        :height="160"
      >
        <template #tools
          ><RouterLink class="small" :to="serviceLink(data.service)"
            >All charts of {{ data.service }}</RouterLink
          ></template
        >
      </TimeChart>
    </div>
  </WhenLoaded>
</template>
