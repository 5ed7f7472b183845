<script setup lang="ts">
import { computed } from 'vue';
import type { IncidentDetail, Resemblance } from '../../../app/api/types.js';
import { hasData, type Chart, type TimeAxis } from '../../charts/chart.js';
import TimeChart from '../../charts/TimeChart.vue';
import { bytes, compact, percent, seconds } from '../../lib/quantities.js';
import { dateOf } from '../../lib/time.js';
import { resources } from '../../lib/tones.js';

/** An incident's lead-up, with what moved first. With `beside`, it is laid over that server's last minutes. */
const props = defineProps<{ incident: IncidentDetail; beside?: Resemblance }>();
const formats = { transactions: compact, cpu: percent, memory: bytes, latency: seconds };

const axis = computed((): TimeAxis => {
  const { time, step_ms: stepMs, curves } = props.incident;
  const to = Date.parse(props.beside?.end ?? time);
  const times = curves.cpu.map((_, step, { length }) => to - (length - 1 - step) * stepMs);
  return { from: times[0]!, to, times };
});

const charts = computed(() => {
  const { incident, beside } = props;
  const measures = new Set([...incident.moved, ...(Object.keys(formats) as (keyof typeof formats)[])]);
  return [...measures]
    .filter((measure) => hasData(incident.curves[measure]))
    .map((measure): Chart => ({
      title: resources[measure],
      format: formats[measure],
      lines: [
        { label: `${incident.server}, ${dateOf(incident.time)}`, values: incident.curves[measure], hue: 'amber' },
        { label: `${beside?.server}, this time`, values: beside?.now[measure] ?? [], hue: 'blue' },
      ],
    }));
});
</script>

<template>
  <div class="tiles curves">
    <TimeChart v-for="chart in charts" :key="chart.title" :chart="chart" :axis="axis" />
  </div>
</template>

<style scoped>
.curves {
  grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr));
}
</style>
