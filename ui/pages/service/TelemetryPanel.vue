<script setup lang="ts">
import type { ServiceView } from '../../../app/api/types.js';
import PanelCard from '../../components/PanelCard.vue';
import { number, some, words } from '../../lib/quantities.js';

defineProps<{ telemetry: ServiceView['telemetry'] }>();

const ways = { none: '', agent: 'Sent by agents', push: 'Pushed as metrics', pull: 'Read from Prometheus' };
const tones = { receiving: 'good', partial: 'warn', 'no-data': 'bad', unmeasured: 'plain' };
</script>

<template>
  <PanelCard title="Telemetry" :about="ways[telemetry.via]" :flush="telemetry.measures.length > 0">
    <template #tools
      ><span class="badge" :data-tone="tones[telemetry.state]">{{ words(telemetry.state) }}</span></template
    >
    <table v-if="telemetry.measures.length > 0">
      <thead>
        <tr>
          <th>Measure</th>
          <th>From</th>
          <th class="number">Series</th>
          <th class="number">Servers</th>
        </tr>
      </thead>
      <tbody>
        <tr v-for="{ measure, source, series, servers, examples, problem } in telemetry.measures" :key="measure">
          <td class="name">{{ measure }}</td>
          <td class="source">
            <code>{{ source }}</code>
            <p v-if="problem" class="small toned" data-tone="warn">{{ problem }}</p>
            <p v-if="examples.length > 0" class="small muted">Such as {{ some(examples, 2) }}</p>
          </td>
          <td class="number">{{ number(series) }}</td>
          <td class="number">{{ number(servers) }}</td>
        </tr>
      </tbody>
    </table>
    <p v-else class="muted">{{ telemetry.reasons.join(' ') || 'Samples are arriving.' }}</p>
  </PanelCard>
</template>

<style scoped>
.source {
  overflow-wrap: anywhere;
}
</style>
