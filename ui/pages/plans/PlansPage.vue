<script setup lang="ts">
import type { Page, PlanListing } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import EmptyState from '../../components/EmptyState.vue';
import ListPager from '../../components/ListPager.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import ServiceSelect from '../../components/ServiceSelect.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { words } from '../../lib/quantities.js';
import { planTones } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import PlanList from './PlanList.vue';

const state = useParameter('state');
const service = useParameter('service');
const operation = useParameter('operation');
const after = useParameter('after');
const listed = (states: string): string =>
  withQuery('/plans', { state: states, service: service.value, operation: operation.value, limit: 50 });
const waiting = useLive<Page<PlanListing>>(() => listed('awaiting-approval'), 2000);
const plans = useLive<Page<PlanListing>>(() => {
  const states =
    state.value ||
    Object.keys(planTones)
      .filter((name) => name !== 'awaiting-approval')
      .join();
  return listed(states) + (after.value && `&after=${encodeURIComponent(after.value)}`);
});
</script>

<template>
  <PageHeader title="Plans" about="The steps that an operation proposes, with its reasons, and what became of them." />
  <div class="row">
    <ServiceSelect v-model="service" />
    <select v-model="state" aria-label="State">
      <option value="">All states</option>
      <option v-for="(_, name) in planTones" :key="name" :value="name">{{ words(name) }}</option>
    </select>
    <button v-if="operation" class="button" title="Show every operation’s plans" @click="operation = ''">
      Operation: {{ operation }}<AppIcon name="close" />
    </button>
  </div>
  <PanelCard v-if="!state && !after && waiting.data?.items.length" title="Awaiting approval" flush>
    <template v-if="waiting.data.next" #tools
      ><button class="button compact" @click="state = 'awaiting-approval'">See all</button></template
    >
    <PlanList :plans="waiting.data.items" />
  </PanelCard>
  <PanelCard :title="state ? words(state) : 'Running and past'" about="Newest first" flush>
    <WhenLoaded v-slot="{ data }" :live="plans">
      <PlanList v-if="data.items.length > 0" :plans="data.items" />
      <EmptyState
        v-else
        :title="state || service || operation ? 'No plan matches' : 'No plan has run yet'"
        icon="plans"
      >
        A plan is made when a finding, a timer or a person triggers an
        <RouterLink to="/operations">operation</RouterLink>.
      </EmptyState>
    </WhenLoaded>
    <template #footer><ListPager :next="plans.data?.next" /></template>
  </PanelCard>
</template>
