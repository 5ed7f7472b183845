<script setup lang="ts">
import { computed } from 'vue';
import type { FindingView, Page, PlanListing, ServiceView } from '../../../app/api/types.js';
import PanelCard from '../../components/PanelCard.vue';
import { withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import FindingList from '../findings/FindingList.vue';
import PlanList from '../plans/PlanList.vue';

const props = defineProps<{ service: ServiceView }>();
const titles = {
  acting: 'Headroom is acting',
  asking: 'Headroom is waiting for approval',
  nothing: 'Why Headroom is doing nothing',
};

const service = props.service.name;
const findings = useLive<Page<FindingView>>(withQuery('/findings', { service, state: 'open', limit: 3 }));
const plans = useLive<Page<PlanListing>>(
  withQuery('/plans', { service, state: 'awaiting-approval,running', limit: 3 }),
);
const openFindings = computed(() => findings.data?.items ?? []);
</script>

<template>
  <div :class="{ halves: openFindings.length > 0 }">
    <PanelCard :title="titles[props.service.doing]" flush>
      <PlanList v-if="plans.data?.items.length" :plans="plans.data.items" />
      <ul class="bullets">
        <li v-for="reason in props.service.reasons" :key="reason">{{ reason }}</li>
      </ul>
    </PanelCard>
    <PanelCard v-if="openFindings.length > 0" title="Open findings" flush>
      <template #tools
        ><RouterLink class="small" :to="withQuery('/findings', { service })">See all</RouterLink></template
      >
      <FindingList :findings="openFindings" />
    </PanelCard>
  </div>
</template>

<style scoped>
.bullets {
  padding: 12px 16px 14px 34px;
}
.rows + .bullets {
  border-top: 1px solid var(--line);
  color: var(--muted);
}
</style>
