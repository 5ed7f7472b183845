<script setup lang="ts">
import type { EnergyLedger, EnergyProjection } from '../../../app/api/types.js';
import type { Chart, TimeAxis } from '../../charts/chart.js';
import TimeChart from '../../charts/TimeChart.vue';
import EmptyState from '../../components/EmptyState.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import RangePicker from '../../components/RangePicker.vue';
import StatTile from '../../components/StatTile.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { serviceLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { count, kilograms, kilowattHours, money, number, shown } from '../../lib/quantities.js';
import { useRange } from '../../lib/range.js';
import { DAY, fromField, MINUTE } from '../../lib/time.js';
import { useLedger } from './ledger.js';

const range = useRange('30d');
const ledger = useLedger(() => withQuery('/energy/ledger', { from: range.from, to: range.to }));
const projection = useLive<EnergyProjection>('/energy/projection', 10 * MINUTE);

function byDay({ days, from, to }: EnergyLedger): { chart: Chart; axis: TimeAxis } {
  const times = days.map(({ day }) => fromField(`${day}T00:00`));
  return {
    chart: {
      title: 'Saved each day',
      format: kilowattHours,
      lines: [{ label: 'Saved', values: days.map((day) => day.saved_kwh), hue: 'teal', look: 'bars' }],
    },
    axis: { from: Date.parse(from) - DAY, to: Date.parse(to) + DAY, times },
  };
}
</script>

<template>
  <PageHeader title="Energy" about="What switching servers off has saved, against leaving them on.">
    <RangePicker :range="range" :presets="['7d', '30d', '90d', '365d']" :shown="ledger.data" />
  </PageHeader>
  <WhenLoaded v-slot="{ data }" :live="ledger">
    <div class="tiles">
      <StatTile
        label="Energy saved"
        :value="kilowattHours(data.saved_kwh)"
        :tone="data.saved_kwh > 0 ? 'good' : undefined"
        note="net of booting and moved load"
      />
      <StatTile
        label="Money saved"
        :value="shown(data.saved_cost, money(data.currency))"
        :note="data.saved_cost === null ? 'The site gives no price' : undefined"
      />
      <StatTile
        label="CO₂ saved"
        :value="shown(data.saved_co2_kg, kilograms)"
        :note="data.saved_co2_kg === null ? 'The site gives no carbon intensity' : undefined"
      />
      <StatTile label="Server-hours off" :value="number(data.off_hours)" />
    </div>
    <EmptyState v-if="data.days.length === 0" class="surface" title="Nothing was saved in this range" icon="energy">
      The ledger counts the time for which a plan has kept a server off. Give servers their <code>watts</code>, and add
      an <RouterLink to="/operations">operation</RouterLink> that turns spare ones off.
    </EmptyState>
    <template v-else>
      <TimeChart v-bind="byDay(data)" />
      <PanelCard title="The ledger" about="By service" flush>
        <table>
          <thead>
            <tr>
              <th>Service</th>
              <th class="number">Hours off</th>
              <th class="number wide-only">Not drawn</th>
              <th class="number wide-only">Spent booting</th>
              <th class="number wide-only">Spent on moved load</th>
              <th class="number">Saved</th>
            </tr>
          </thead>
          <tbody>
            <tr v-for="line in data.services.filter(({ off_hours }) => off_hours > 0)" :key="line.service">
              <td>
                <RouterLink class="name" :to="serviceLink(line.service)">{{ line.service }}</RouterLink>
              </td>
              <td class="number">{{ number(line.off_hours) }}</td>
              <td class="number wide-only">{{ kilowattHours(line.off_kwh) }}</td>
              <td class="number wide-only">{{ kilowattHours(line.boot_kwh) }}</td>
              <td class="number wide-only">{{ kilowattHours(line.moved_kwh) }}</td>
              <td class="number name">{{ kilowattHours(line.saved_kwh) }}</td>
            </tr>
          </tbody>
        </table>
      </PanelCard>
    </template>
    <PanelCard v-if="data.metered" title="Checked against meters">
      <p>
        The meters of {{ count(data.metered.servers, 'server') }} show
        {{ kilowattHours(data.metered.metered_off_kwh) }} not drawn, where the site’s watts give
        {{ kilowattHours(data.metered.modelled_off_kwh) }}.
      </p>
    </PanelCard>
  </WhenLoaded>
  <PanelCard v-if="projection.data?.saved_kwh" title="The next 30 days">
    <p>
      If the site’s <RouterLink to="/operations/calendar">timers</RouterLink> all run, they save
      <strong>{{ kilowattHours(projection.data.saved_kwh) }}</strong> against leaving every server on.
    </p>
  </PanelCard>
</template>
