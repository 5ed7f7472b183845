<script setup lang="ts">
import { computed } from 'vue';
import type { ServiceView } from '../../../app/api/types.js';
import HeatMap from '../../charts/HeatMap.vue';
import EmptyState from '../../components/EmptyState.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import RangePicker from '../../components/RangePicker.vue';
import StatTile from '../../components/StatTile.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path } from '../../lib/api.js';
import { now } from '../../lib/clock.js';
import { useLive } from '../../lib/live.js';
import { compact, NOTHING, number, share, shown, words } from '../../lib/quantities.js';
import { useRange } from '../../lib/range.js';
import { timeLeft } from '../../lib/time.js';
import { headroomTone, resources } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import { markOf } from './charts.js';
import { usualSpan, useSeries } from './series.js';
import ServerPicker from './ServerPicker.vue';
import ServiceCharts from './ServiceCharts.vue';
import ServiceStanding from './ServiceStanding.vue';
import TelemetryPanel from './TelemetryPanel.vue';

const props = defineProps<{ name: string }>();
const MOST_EVENTS = 12;

const server = useParameter('server');
const range = useRange(usualSpan());
const service = useLive<ServiceView>(path`/services/${props.name}`);
const series = useSeries(() => ({ service: props.name, server: server.value, from: range.from, to: range.to }));
const events = computed(() =>
  (series.data?.marks ?? []).slice(0, MOST_EVENTS).map((mark) => ({ ...mark, ...markOf(mark) })),
);

function outlookOf({ runsOut }: ServiceView): string {
  if (!runsOut) return 'What limits a server first';
  return Date.parse(runsOut) > now.value ? `Runs out in ${timeLeft(runsOut, now.value)}` : 'Due to run out now';
}
</script>

<template>
  <PageHeader :title="name" :parent="{ to: '/', label: 'Overview' }">
    <template #badges>
      <span v-if="service.data" class="badge" :data-tone="service.data.mode === 'live' ? 'good' : 'plain'">{{
        words(service.data.mode)
      }}</span>
      <span v-if="service.data?.data === 'stale'" class="badge" data-tone="warn">No fresh data</span>
    </template>
  </PageHeader>
  <WhenLoaded v-slot="{ data }" :live="service">
    <div class="tiles">
      <StatTile
        label="Headroom"
        :value="shown(data.headroom, share)"
        :tone="headroomTone(data)"
        :note="(data.headroom ?? 0) < 0 ? 'The load is above the capacity' : 'of the serving capacity is free'"
      />
      <StatTile
        label="Load"
        :value="shown(data.load, compact)"
        :note="data.capacity === null ? 'Capacity is not known yet' : `of ${compact(data.capacity)} transactions`"
      />
      <StatTile
        label="Servers serving"
        :value="`${number(data.serving)} of ${number(data.servers)}`"
        :note="data.wanted === null ? undefined : `${number(data.wanted)} wanted`"
        :to="`/fleet?service=${encodeURIComponent(name)}`"
      />
      <StatTile
        label="Bottleneck"
        :value="data.bottleneck ? resources[data.bottleneck] : NOTHING"
        :tone="data.runsOut ? 'bad' : undefined"
        :note="outlookOf(data)"
      />
    </div>
    <ServiceStanding :service="data" />
    <div class="row tools">
      <ServerPicker v-model="server" :service="name" class="grow" />
      <RangePicker :range="range" :presets="['5m', '1h', '6h', '24h', '7d', '30d']" :shown="series.data" />
    </div>
    <WhenLoaded v-slot="{ data: values }" :live="series">
      <ServiceCharts :series="values" :range="range" />
      <PanelCard title="Marked on the charts" about="Findings, plans and deploys, newest first" flush>
        <EmptyState v-if="events.length === 0" title="Nothing happened in this range" icon="clock" />
        <ul v-else class="rows">
          <li v-for="(event, index) in events" :key="index" class="event">
            <span class="muted"
              ><i class="swatch" :style="{ background: `var(--chart-${event.hue})` }" /> {{ words(event.type) }}</span
            >
            <RouterLink v-if="event.to" class="headline" :to="event.to">{{ event.label }}</RouterLink>
            <span v-else>{{ event.text }}</span>
            <TimeStamp class="muted small" :time="event.time" exact />
          </li>
        </ul>
      </PanelCard>
    </WhenLoaded>
    <HeatMap :service="name" />
    <TelemetryPanel v-if="data.telemetry.via !== 'none'" :telemetry="data.telemetry" />
  </WhenLoaded>
</template>

<style scoped>
.tools {
  margin-top: 8px;
}
.event {
  display: grid;
  grid-template-columns: 76px minmax(0, 1fr) auto;
  gap: 2px 12px;
  align-items: baseline;
}
@media (width < 720px) {
  .event {
    grid-template-columns: 76px minmax(0, 1fr);
  }
  .event time {
    grid-column: 2;
  }
}
</style>
