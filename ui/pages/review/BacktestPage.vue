<script setup lang="ts">
import { computed } from 'vue';
import type { Backtest, BacktestSeries, PolicyName } from '../../../app/api/types.js';
import type { Chart, TimeAxis } from '../../charts/chart.js';
import TimeChart from '../../charts/TimeChart.vue';
import EmptyState from '../../components/EmptyState.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PanelCard from '../../components/PanelCard.vue';
import ServiceSelect from '../../components/ServiceSelect.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { compact, count, fineShare, kilowattHours, money, number, share, shown } from '../../lib/quantities.js';
import { dateOf, HOUR } from '../../lib/time.js';
import { useForm, useParameter } from '../../lib/url-state.js';
import ReviewHeader from './ReviewHeader.vue';

const policies: Record<PolicyName, string> = {
  headroom: 'Headroom',
  hpa: 'Kubernetes HPA',
  'target-tracking': 'Target tracking',
  dpm: 'VMware DPM',
  'always-on': 'Always on',
  oracle: 'Perfect foresight',
};

const { fields, applied, submit } = useForm({
  service: '',
  from: 'now-14d',
  growth: '',
  unserved: '',
  reserve: '',
  boot: '',
});
const route = computed(() => {
  const { service, ...whatIf } = applied.value;
  return service ? withQuery(path`/services/${service}/backtest`, whatIf) : undefined;
});
const backtest = useLive<Backtest>(route, HOUR);
const rival = useParameter<PolicyName>('against', 'hpa');

function plot(title: string, { times, demand, capacity }: BacktestSeries): { chart: Chart; axis: TimeAxis } {
  const lines: Chart['lines'] = [
    { label: 'Demand', values: demand, hue: 'grey', look: 'area' },
    { label: policies[rival.value], values: capacity[rival.value] ?? [], hue: 'amber', look: 'steps' },
    { label: policies.headroom, values: capacity.headroom ?? [], hue: 'blue', look: 'steps' },
  ];
  return { chart: { title, format: compact, lines }, axis: { from: times[0]!, to: times.at(-1)!, times } };
}
</script>

<template>
  <ReviewHeader :result="backtest.data && route" />
  <form class="surface questions" @submit.prevent="submit">
    <label class="field">Service <ServiceSelect v-model="fields.service" required /></label>
    <label class="field">
      Load of the last
      <select v-model="fields.from">
        <option v-for="days in [7, 14, 30, 90]" :key="days" :value="`now-${days}d`">{{ days }} days</option>
      </select>
    </label>
    <label class="field">What if load grows by <input v-model.trim="fields.growth" placeholder="Such as 40%" /></label>
    <label class="field">Unserved, at most <input v-model.trim="fields.unserved" placeholder="Such as 0.1%" /></label>
    <label class="field">Servers in reserve <input v-model.trim="fields.reserve" placeholder="Such as 2" /></label>
    <label class="field">Boot time <input v-model.trim="fields.boot" placeholder="Such as 5m" /></label>
    <button class="button primary">Replay</button>
  </form>
  <EmptyState v-if="!route" class="surface" title="Choose a service to replay" icon="history">
    See what Headroom would have done with its load, beside the usual autoscalers. A field left empty keeps the site’s
    own value.
  </EmptyState>
  <WhenLoaded v-else v-slot="{ data }" :live="backtest">
    <NoticeBar v-if="data.operations.length > 0">
      Headroom’s figures are for the site’s own operations ({{ data.operations.join(', ') }}), so it adds and removes
      servers only where they do.
    </NoticeBar>
    <PanelCard
      title="Policies"
      :about="`${dateOf(data.from)} to ${dateOf(data.to)}; at most ${fineShare(data.objective)} may go unserved`"
      flush
    >
      <table>
        <thead>
          <tr>
            <th>Policy</th>
            <th class="number">Unserved</th>
            <th class="number">Waste</th>
            <th class="number wide-only">Minutes short</th>
            <th class="number wide-only">Starts</th>
            <th class="number wide-only">Server-hours</th>
            <th class="number wide-only">Energy</th>
            <th class="number wide-only">Cost</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="outcome in data.policies" :key="outcome.policy" :class="{ name: outcome.policy === 'headroom' }">
            <td>{{ policies[outcome.policy] }}</td>
            <td class="number toned" :data-tone="outcome.unserved > data.objective ? 'bad' : 'good'">
              {{ fineShare(outcome.unserved) }}
            </td>
            <td class="number">{{ share(outcome.waste) }}</td>
            <td class="number wide-only">{{ number(outcome.minutes_short) }}</td>
            <td class="number wide-only">{{ number(outcome.starts) }}</td>
            <td class="number wide-only">{{ number(outcome.server_hours) }}</td>
            <td class="number wide-only">{{ shown(outcome.kwh, kilowattHours) }}</td>
            <td class="number wide-only">{{ shown(outcome.cost, money(data.currency)) }}</td>
          </tr>
        </tbody>
      </table>
    </PanelCard>
    <TimeChart v-bind="plot('Demand and capacity', data.series)" :height="240">
      <template #tools>
        <select v-model="rival" aria-label="Compare with">
          <template v-for="(label, policy) in policies" :key="policy">
            <option v-if="policy !== 'headroom'" :value="policy">Against {{ label }}</option>
          </template>
        </select>
      </template>
    </TimeChart>
    <TimeChart v-bind="plot('The busiest twelve hours', data.busiest)" />
    <PanelCard title="How to read this">
      <ul class="bullets">
        <li>Waste is powered server time above the fewest servers that would have carried each minute’s demand.</li>
        <li v-for="(times, guard) in data.guards" :key="guard">
          The {{ guard }} guard held servers back {{ count(times, 'time') }}.
        </li>
        <li v-for="note in data.notes" :key="note">{{ note }}</li>
      </ul>
    </PanelCard>
  </WhenLoaded>
</template>
