<script setup lang="ts">
import { ref } from 'vue';
import type { CountedPage, ServerRow } from '../../../app/api/types.js';
import HeatMap from '../../charts/HeatMap.vue';
import EmptyState from '../../components/EmptyState.vue';
import ListPager from '../../components/ListPager.vue';
import PanelCard from '../../components/PanelCard.vue';
import ServiceSelect from '../../components/ServiceSelect.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { useAction } from '../../lib/action.js';
import { withQuery } from '../../lib/api.js';
import { serviceLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { bytes, count, share, shown } from '../../lib/quantities.js';
import { may } from '../../lib/session.js';
import { conditions } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import ControlDialog from '../controls/ControlDialog.vue';
import { endMaintenance } from '../controls/kinds.js';
import FleetHeader from './FleetHeader.vue';

const search = useParameter('search');
const service = useParameter('service');
const condition = useParameter('condition');
const sort = useParameter('sort', 'name');
const after = useParameter('after');
const servers = useLive<CountedPage<ServerRow>>(() =>
  withQuery('/cms/servers', {
    search: search.value,
    service: service.value,
    condition: condition.value,
    sort: sort.value,
    after: after.value,
    limit: 25,
  }),
);
const action = useAction();
const taking = ref<string>();
const figures = { transactions: 'Transactions', cpu: 'CPU', memory: 'Memory', cost: 'Cost / design' };
</script>

<template>
  <FleetHeader />
  <div class="row">
    <input v-model="search" type="search" aria-label="Search" placeholder="Name, or label=value" />
    <ServiceSelect v-model="service" />
    <select v-model="condition" aria-label="State">
      <option value="">All states</option>
      <option v-for="({ label }, name) in conditions" :key="name" :value="name">{{ label }}</option>
    </select>
  </div>
  <PanelCard title="Servers" :about="servers.data && count(servers.data.total, 'server')" flush>
    <WhenLoaded v-slot="{ data }" :live="servers">
      <EmptyState v-if="data.items.length === 0" title="No server matches" icon="search">
        Servers come from the site’s <code>servers:</code> and from its pools.
      </EmptyState>
      <table v-else>
        <thead>
          <tr>
            <th :aria-sort="sort === 'name' ? 'ascending' : undefined">
              <button @click="sort = 'name'">Server</button>
            </th>
            <th class="wide-only">Service</th>
            <th>State</th>
            <th
              v-for="(label, figure) in figures"
              :key="figure"
              class="number"
              :class="{ 'wide-only': figure !== 'cpu' }"
              :aria-sort="sort === figure ? 'descending' : undefined"
            >
              <button @click="sort = figure">{{ label }}</button>
            </th>
            <th class="wide-only">Labels</th>
            <th class="wide-only"><span class="unseen">Actions</span></th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="server in data.items" :key="server.name">
            <td>
              <RouterLink class="name" :to="serviceLink(server.service, server.name)">{{ server.name }}</RouterLink>
            </td>
            <td class="wide-only">{{ server.service }}</td>
            <td>
              <span class="badge" :data-tone="conditions[server.condition].tone">{{
                conditions[server.condition].label
              }}</span>
              <span v-if="server.condition === 'standby'" class="muted small wide-only">
                {{ server.power }}, {{ server.traffic }}</span
              >
            </td>
            <td class="number wide-only">{{ shown(server.transactions) }}</td>
            <td class="number">{{ shown(server.cpu, (percent) => share(percent / 100)) }}</td>
            <td class="number wide-only">{{ shown(server.memory, bytes) }}</td>
            <td class="number wide-only">{{ shown(server.cost, share) }}</td>
            <td class="wide-only">
              <div class="row">
                <span v-if="server.protected" class="badge" data-tone="info">Protected</span>
                <span v-for="(value, label) in server.labels" :key="label" class="badge">{{ label }}={{ value }}</span>
              </div>
            </td>
            <td class="number wide-only">
              <button
                v-if="may('operator') && server.condition === 'maintenance'"
                class="button compact quiet"
                @click="action.run(() => endMaintenance([server.name]), 'It is back with Headroom.')"
              >
                Give back
              </button>
              <button v-else-if="may('operator')" class="button compact quiet" @click="taking = server.name">
                Maintenance…
              </button>
            </td>
          </tr>
        </tbody>
      </table>
    </WhenLoaded>
    <template #footer><ListPager :next="servers.data?.next" /></template>
  </PanelCard>
  <HeatMap :service="service" />
  <ControlDialog v-if="taking" kind="maintenance" :servers="taking" @close="taking = undefined" />
</template>

<style scoped>
td {
  height: 41px;
  padding-block: 6px;
}
th button {
  padding: 0;
  border: 0;
  background: none;
  cursor: pointer;
}
[aria-sort] {
  color: var(--text);
}
[aria-sort='descending'] button::after {
  content: ' ↓';
}
</style>
