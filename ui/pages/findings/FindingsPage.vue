<script setup lang="ts">
import type { FindingView, Page } from '../../../app/api/types.js';
import ChoiceBar from '../../components/ChoiceBar.vue';
import EmptyState from '../../components/EmptyState.vue';
import ListPager from '../../components/ListPager.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import ServiceSelect from '../../components/ServiceSelect.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { words } from '../../lib/quantities.js';
import { findingTones } from '../../lib/tones.js';
import { useParameter } from '../../lib/url-state.js';
import FindingList from './FindingList.vue';

const state = useParameter<'open' | 'closed' | 'all'>('state', 'open');
const service = useParameter('service');
const kind = useParameter('kind');
const after = useParameter('after');
const findings = useLive<Page<FindingView>>(() =>
  withQuery('/findings', {
    state: state.value === 'all' ? '' : state.value,
    service: service.value,
    kind: kind.value,
    after: after.value,
    limit: 50,
  }),
);
</script>

<template>
  <PageHeader title="Findings" about="What the analysis has found. One fault is one finding for as long as it lasts." />
  <div class="row">
    <ChoiceBar v-model="state" label="State" :choices="{ open: 'Open', closed: 'Closed', all: 'All' }" />
    <ServiceSelect v-model="service" />
    <select v-model="kind" aria-label="Kind">
      <option value="">All kinds</option>
      <option v-for="(_, name) in findingTones" :key="name" :value="name">{{ words(name) }}</option>
    </select>
  </div>
  <PanelCard :title="`${words(state)} findings`" about="Newest first" flush>
    <WhenLoaded v-slot="{ data }" :live="findings">
      <FindingList v-if="data.items.length > 0" :findings="data.items" actions />
      <EmptyState v-else-if="state === 'open' && !service && !kind" title="No finding is open" icon="check" tone="good">
        One opens when a service needs more servers or fewer, strays from its design, or goes silent.
      </EmptyState>
      <EmptyState v-else title="No finding matches" icon="search">Try another state, service or kind.</EmptyState>
    </WhenLoaded>
    <template #footer><ListPager :next="findings.data?.next" /></template>
  </PanelCard>
</template>
