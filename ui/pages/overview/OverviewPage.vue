<script setup lang="ts">
import { computed } from 'vue';
import type { Overview, Page, PlanListing } from '../../../app/api/types.js';
import HeatMap from '../../charts/HeatMap.vue';
import EmptyState from '../../components/EmptyState.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import StatTile from '../../components/StatTile.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { serviceLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { count, NOTHING, number, share, shown } from '../../lib/quantities.js';
import { headroomTone } from '../../lib/tones.js';
import FindingList from '../findings/FindingList.vue';
import PlanList from '../plans/PlanList.vue';
import EnergyTile from './EnergyTile.vue';
import ServiceGlance from './ServiceGlance.vue';
import ServiceRanking from './ServiceRanking.vue';

const MOST_LISTED = 4;
/** So few leave room on the page for charts. */
const FEW_SERVICES = 3;

const overview = useLive<Overview>('/overview', 2000);
const plans = useLive<Page<PlanListing>>('/plans?state=awaiting-approval,running&limit=50', 2000);

const services = computed(() => overview.data?.services ?? []);
const tightest = computed(() => services.value.find(({ headroom }) => headroom !== null));
const unseen = computed(() => services.value.filter(({ data }) => data === 'stale').length);
const total = (field: 'serving' | 'servers'): string =>
  number(services.value.reduce((sum, service) => sum + service[field], 0));
const inState = (wanted: PlanListing['state']): PlanListing[] =>
  plans.data?.items.filter(({ state }) => state === wanted) ?? [];
const openPlans = computed(() => [...inState('awaiting-approval'), ...inState('running')]);
const moreFindings = computed(() => (overview.data ? overview.data.openFindings - overview.data.worst.length : 0));
</script>

<template>
  <PageHeader title="Overview" />
  <div class="tiles">
    <StatTile
      label="Least headroom"
      :value="shown(tightest?.headroom, share)"
      :tone="tightest && headroomTone(tightest)"
      :note="tightest?.name ?? 'No fresh data'"
      :to="tightest && serviceLink(tightest.name)"
    />
    <StatTile
      label="Awaiting approval"
      :value="plans.data ? `${inState('awaiting-approval').length}${plans.data.next ? '+' : ''}` : NOTHING"
      :tone="inState('awaiting-approval').length > 0 ? 'warn' : undefined"
      :note="`${count(inState('running').length, 'plan')} running`"
      to="/plans"
    />
    <StatTile
      label="Servers serving"
      :value="overview.data ? total('serving') : NOTHING"
      :note="`of ${total('servers')}, in ${count(services.length, 'service')}`"
      to="/fleet"
    />
    <EnergyTile />
  </div>
  <div class="halves">
    <PanelCard title="What is wrong" flush>
      <template #tools
        ><RouterLink class="small" to="/findings">{{
          moreFindings > 0 ? `${number(moreFindings)} more` : 'All findings'
        }}</RouterLink></template
      >
      <WhenLoaded v-slot="{ data }" :live="overview">
        <FindingList v-if="data.worst.length > 0" :findings="data.worst" />
        <EmptyState
          v-else-if="unseen > 0"
          :title="`No finding is open, but there are no fresh data for ${count(unseen, 'service')}`"
          icon="alert"
          tone="warn"
        />
        <EmptyState v-else title="No finding is open" icon="check" tone="good" />
      </WhenLoaded>
    </PanelCard>
    <PanelCard title="What to approve" :class="{ waiting: inState('awaiting-approval').length > 0 }" flush>
      <template #tools
        ><RouterLink class="small" to="/plans">{{
          openPlans.length > MOST_LISTED ? `${openPlans.length - MOST_LISTED} more` : 'All plans'
        }}</RouterLink></template
      >
      <WhenLoaded :live="plans">
        <PlanList v-if="openPlans.length > 0" :plans="openPlans.slice(0, MOST_LISTED)" />
        <EmptyState v-else title="No plan is waiting" icon="check" tone="good" />
      </WhenLoaded>
    </PanelCard>
  </div>
  <PanelCard title="Services" about="Least headroom first" flush>
    <WhenLoaded :live="overview">
      <ServiceRanking v-if="services.length > 0" :services="services" />
      <EmptyState v-else title="The site has no services yet" icon="fleet">
        Add one under <code>services:</code> in the <RouterLink to="/operations/editor">editor</RouterLink>.
      </EmptyState>
    </WhenLoaded>
  </PanelCard>
  <ServiceGlance v-if="tightest && services.length <= FEW_SERVICES" :service="tightest.name" />
  <HeatMap />
</template>

<style scoped>
/* In one column, the findings would push a waiting plan off the screen. */
@media (width < 1100px) {
  .waiting {
    order: -1;
  }
}
</style>
