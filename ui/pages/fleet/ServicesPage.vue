<script setup lang="ts">
import type { Page, ServiceEntry } from '../../../app/api/types.js';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { serviceLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { count, NOTHING, number, some, words } from '../../lib/quantities.js';
import DependencyGraph from './DependencyGraph.vue';
import FleetHeader from './FleetHeader.vue';

const services = useLive<Page<ServiceEntry>>('/cms/services', 5000);
</script>

<template>
  <FleetHeader />
  <WhenLoaded v-slot="{ data }" :live="services">
    <PanelCard title="Dependencies" about="An arrow points to what a service needs" flush
      ><DependencyGraph :services="data.items"
    /></PanelCard>
    <PanelCard title="Services" :about="count(data.items.length, 'service')" flush>
      <table>
        <thead>
          <tr>
            <th>Service</th>
            <th>Mode</th>
            <th class="number">Serving</th>
            <th class="wide-only">Limits</th>
            <th class="wide-only">Reserve</th>
            <th class="wide-only">Servers from</th>
            <th class="wide-only">Depends on</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="service in data.items" :key="service.name">
            <td>
              <RouterLink class="name" :to="serviceLink(service.name)">{{ service.name }}</RouterLink>
            </td>
            <td>
              <span class="badge" :data-tone="service.mode === 'live' ? 'good' : 'plain'">{{
                words(service.mode)
              }}</span>
            </td>
            <td class="number">
              {{ number(service.serving) }} <span class="muted">of {{ number(service.servers) }}</span>
            </td>
            <td class="wide-only">
              {{
                service.maxServers === null
                  ? `At least ${service.minServers}`
                  : `${service.minServers} to ${service.maxServers}`
              }}
            </td>
            <td class="wide-only">{{ service.reserve }}</td>
            <td class="wide-only">{{ service.pool ? `A ${service.pool} pool` : 'The site' }}</td>
            <td class="wide-only">{{ some(service.dependsOn) || NOTHING }}</td>
          </tr>
        </tbody>
      </table>
    </PanelCard>
  </WhenLoaded>
</template>
