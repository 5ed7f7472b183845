<script setup lang="ts">
import { computed } from 'vue';
import type { CapacityReview, ServiceReview } from '../../../app/api/types.js';
import type { Chart, TimeAxis } from '../../charts/chart.js';
import TimeChart from '../../charts/TimeChart.vue';
import EmptyState from '../../components/EmptyState.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { compact, NOTHING, share, shown, some } from '../../lib/quantities.js';
import { dateOf, HOUR } from '../../lib/time.js';
import { useForm, useParameter } from '../../lib/url-state.js';
import ReviewHeader from './ReviewHeader.vue';

const { fields, applied, submit } = useForm({ growth: '', cost_change: '', lose: '' });
const route = computed(() => withQuery('/report', { ...applied.value, to: 'now' }));
const review = useLive<CapacityReview>(route, HOUR);
const name = useParameter('service');
const chosen = computed(
  () => review.data?.services.find(({ service }) => service === name.value) ?? review.data?.services[0],
);

function plot({ service, daily_peaks: past, forecast, capacity }: ServiceReview): { chart: Chart; axis: TimeAxis } {
  const coming = forecast.filter(({ time }) => time > (past.at(-1)?.time ?? 0));
  const times = [...past, ...coming].map(({ time }) => time);
  const ahead = (edge: 'expected' | 'low' | 'high'): (number | null)[] => [
    ...past.map(() => null),
    ...coming.map((point) => point[edge]),
  ];
  return {
    chart: {
      title: `Peak load of ${service}`,
      format: compact,
      lines: [
        { label: 'Daily peak', values: [...past.map(({ peak }) => peak), ...coming.map(() => null)], hue: 'blue' },
        { label: 'Forecast', values: ahead('expected'), hue: 'teal' },
        { label: 'Capacity', values: times.map(() => capacity), hue: 'red', look: 'limit' },
      ],
      band: { label: 'Likely range', low: ahead('low'), high: ahead('high'), hue: 'teal' },
    },
    axis: { from: times[0]!, to: times.at(-1)!, times },
  };
}
</script>

<template>
  <ReviewHeader :result="review.data && route" />
  <form class="surface questions" @submit.prevent="submit">
    <label class="field"
      >What if load grows, a year, by <input v-model.trim="fields.growth" placeholder="Such as 40%"
    /></label>
    <label class="field"
      >Each transaction costs more by <input v-model.trim="fields.cost_change" placeholder="Such as 15%"
    /></label>
    <label class="field">We lose the largest <input v-model.trim="fields.lose" placeholder="Such as rack" /></label>
    <button class="button primary">Work it out</button>
  </form>
  <WhenLoaded v-slot="{ data }" :live="review">
    <EmptyState v-if="!chosen" class="surface" title="No load has been recorded yet" icon="history">
      The review needs some weeks of it. Backfill from files or Prometheus to start sooner.
    </EmptyState>
    <template v-else>
      <TimeChart v-bind="plot(chosen)" :height="240" />
      <ul v-if="chosen.notes.length > 0" class="bullets muted">
        <li v-for="note in chosen.notes" :key="note">{{ note }}</li>
      </ul>
      <PanelCard title="Services" about="The one that may run out first comes first" flush>
        <table>
          <thead>
            <tr>
              <th>Service</th>
              <th class="number wide-only">Peak / capacity</th>
              <th class="number wide-only">Growth a year</th>
              <th>Runs out</th>
              <th class="wide-only">Order by</th>
              <th class="number">Servers to add</th>
            </tr>
          </thead>
          <tbody>
            <tr v-for="one in data.services" :key="one.service">
              <td>
                <RouterLink
                  :class="{ name: one === chosen }"
                  :to="{ query: { ...$route.query, service: one.service } }"
                  >{{ one.service }}</RouterLink
                >
              </td>
              <td class="number wide-only">
                {{ compact(one.peak) }} <span class="muted">/ {{ shown(one.capacity, compact) }}</span>
              </td>
              <td class="number wide-only">{{ shown(one.growth, share) }}</td>
              <td>
                {{
                  one.runs_out
                    ? dateOf(one.runs_out)
                    : one.capacity === null || one.growth === null
                      ? 'Not known'
                      : 'Not in three years'
                }}
                <p v-if="one.runs_out_earliest" class="muted small">
                  At the earliest, {{ dateOf(one.runs_out_earliest) }}
                </p>
              </td>
              <td class="wide-only">{{ one.order_by ? dateOf(one.order_by) : NOTHING }}</td>
              <td class="number">{{ shown(one.servers_to_add) }}</td>
            </tr>
          </tbody>
        </table>
      </PanelCard>
      <p v-if="data.without_load.length > 0" class="muted">No load is recorded for {{ some(data.without_load, 8) }}.</p>
    </template>
  </WhenLoaded>
</template>
