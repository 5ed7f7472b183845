<script setup lang="ts">
import type { Drift, Page } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import ListPager from '../../components/ListPager.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { serviceLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { useParameter } from '../../lib/url-state.js';
import FleetHeader from './FleetHeader.vue';

const after = useParameter('after');
const drift = useLive<Page<Drift>>(() => withQuery('/cms/drift', { after: after.value, limit: 50 }), 5000);
</script>

<template>
  <FleetHeader />
  <PanelCard title="Drift" about="Where the fleet differs from what was declared or last done" flush>
    <WhenLoaded v-slot="{ data }" :live="drift">
      <EmptyState v-if="data.items.length === 0" title="Nothing has drifted" icon="check" tone="good">
        Every server that Headroom can observe is as the site and the last plan left it.
      </EmptyState>
      <table v-else>
        <thead>
          <tr>
            <th>Item</th>
            <th>Difference</th>
            <th class="wide-only">Declared</th>
            <th class="wide-only">Observed</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(item, index) in data.items" :key="index">
            <td>
              <RouterLink class="name" :to="serviceLink(item.service, item.server)">{{
                item.server ?? item.service
              }}</RouterLink>
            </td>
            <td>{{ item.text }}</td>
            <td class="wide-only">
              <code>{{ item.declared }}</code>
            </td>
            <td class="wide-only">
              <code>{{ item.observed }}</code>
            </td>
          </tr>
        </tbody>
      </table>
    </WhenLoaded>
    <template #footer><ListPager :next="drift.data?.next" /></template>
  </PanelCard>
</template>
