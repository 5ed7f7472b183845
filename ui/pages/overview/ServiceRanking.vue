<script setup lang="ts">
import { computed } from 'vue';
import type { ServiceSummary } from '../../../app/api/types.js';
import { now } from '../../lib/clock.js';
import { serviceLink } from '../../lib/links.js';
import { compact, NOTHING, number, share, shown, words } from '../../lib/quantities.js';
import { timeLeft } from '../../lib/time.js';
import { findingTones, headroomTone, resources } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';

const FIRST = 10;
const props = defineProps<{ services: readonly ServiceSummary[] }>();
const extent = useParameter('services');
// A service with a finding is never folded away, however much headroom it has.
const listed = computed(() =>
  props.services.filter(
    (service, rank) => extent.value === 'all' || rank < FIRST || Object.keys(service.findings).length > 0,
  ),
);
</script>

<template>
  <table>
    <thead>
      <tr>
        <th>Service</th>
        <th>Headroom</th>
        <th class="wide-only">Load / capacity</th>
        <th class="number wide-only">Serving</th>
        <th class="wide-only">Bottleneck</th>
        <th class="wide-only">Time left</th>
        <th>Open findings</th>
      </tr>
    </thead>
    <tbody>
      <tr v-for="service in listed" :key="service.name">
        <td>
          <div class="row">
            <RouterLink class="name" :to="serviceLink(service.name)">{{ service.name }}</RouterLink>
            <span v-if="service.mode === 'shadow'" class="badge wide-only">Shadow</span>
          </div>
        </td>
        <td>
          <strong v-if="service.headroom !== null" class="toned" :data-tone="headroomTone(service)">{{
            share(service.headroom)
          }}</strong>
          <span v-else-if="service.data === 'stale'" class="badge" data-tone="warn">No fresh data</span>
          <span v-else class="muted">{{ service.data === 'none' ? 'Not measured' : 'Learning' }}</span>
        </td>
        <td class="load wide-only">
          <div v-if="service.headroom !== null" class="meter" :data-tone="headroomTone(service)">
            <span class="track"><i :style="{ width: share(Math.min(1, 1 - service.headroom)) }" /></span>
            <span class="nowrap"
              >{{ shown(service.load, compact) }}
              <span class="muted">/ {{ shown(service.capacity, compact) }}</span></span
            >
          </div>
          <span v-else class="muted">{{ shown(service.load, compact) }}</span>
        </td>
        <td class="number wide-only">
          {{ number(service.serving) }} <span class="muted">of {{ number(service.servers) }}</span>
        </td>
        <td class="wide-only">{{ service.bottleneck ? resources[service.bottleneck] : NOTHING }}</td>
        <td class="wide-only nowrap">
          <strong v-if="service.runsOut" class="toned" data-tone="bad">{{
            Date.parse(service.runsOut) > now ? timeLeft(service.runsOut, now) : 'None'
          }}</strong>
          <span v-else class="muted">{{ NOTHING }}</span>
        </td>
        <td>
          <div class="row">
            <RouterLink
              v-for="(open, kind) in service.findings"
              :key="kind"
              class="badge"
              :data-tone="findingTones[kind]"
              :to="{ path: '/findings', query: { service: service.name, kind } }"
            >
              {{ words(kind) }}{{ open! > 1 ? ` × ${open}` : '' }}
            </RouterLink>
            <span v-if="Object.keys(service.findings).length === 0" class="muted">None</span>
          </div>
        </td>
      </tr>
      <tr v-if="listed.length < services.length">
        <td colspan="7">
          <button class="button compact" @click="extent = 'all'">
            Show all {{ number(services.length) }} services
          </button>
        </td>
      </tr>
    </tbody>
  </table>
</template>

<style scoped>
.load {
  width: 26%;
}
.meter {
  display: grid;
  grid-template-columns: minmax(40px, 1fr) 116px;
  gap: 10px;
  align-items: center;
}
.track {
  height: 6px;
  overflow: hidden;
  border-radius: 3px;
  background: var(--line);
}
.meter i {
  display: block;
  height: 100%;
  background: var(--tone-fill);
  transition: width 0.4s;
}
</style>
