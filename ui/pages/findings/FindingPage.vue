<script setup lang="ts">
import type { FindingView, Page, PlanListing } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import FactList from '../../components/FactList.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { some } from '../../lib/quantities.js';
import { causes, findingTones, resources } from '../../lib/tones.js';
import MarkButton from '../incidents/MarkButton.vue';
import ResemblancePanel from '../incidents/ResemblancePanel.vue';
import PlanList from '../plans/PlanList.vue';
import { evidenceOf } from './evidence.js';
import EvidenceChart from './EvidenceChart.vue';
import FindingActions from './FindingActions.vue';
import FindingMarks from './FindingMarks.vue';
import { titleOf, wordingOf } from './wording.js';

const props = defineProps<{ id: string }>();
const finding = useLive<FindingView>(path`/findings/${props.id}`);
const plans = useLive<Page<PlanListing>>(withQuery('/plans', { finding: props.id, limit: 20 }));

function particularsOf({
  kind,
  service,
  affected,
  resource,
  rule,
  query,
  source,
  began,
  opened,
  closed,
}: FindingView): object {
  const all = {
    service,
    servers: affected && some(affected, 12),
    resource: resource && resources[resource],
    rule,
    query,
    source: kind !== 'resemblance' && source,
    began,
    opened,
    closed,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}
</script>

<template>
  <PageHeader
    :title="finding.data ? titleOf(finding.data) : 'Finding'"
    :parent="{ to: '/findings', label: 'Findings' }"
  >
    <template v-if="finding.data" #badges>
      <span v-if="finding.data.state === 'open'" class="badge" :data-tone="findingTones[finding.data.kind]">Open</span>
      <FindingMarks :finding="finding.data" />
    </template>
    <MarkButton
      v-if="finding.data?.service"
      :service="finding.data.service"
      :server="finding.data.server ?? finding.data.affected?.[0]"
      :time="finding.data.opened"
    />
    <FindingActions v-if="finding.data" :finding="finding.data" />
  </PageHeader>
  <WhenLoaded v-slot="{ data }" :live="finding">
    <div class="with-aside">
      <div class="stack">
        <PanelCard title="What was found">
          <p>
            <strong>{{ wordingOf(data).first }}</strong> {{ wordingOf(data).rest }}
          </p>
          <p v-if="data.cause" class="muted">
            <template v-if="data.closed">The cause was {{ causes[data.cause].label.toLowerCase() }}.</template>
            <template v-else
              ><strong>{{ causes[data.cause].label }}.</strong> {{ causes[data.cause].meaning }}</template
            >
          </p>
        </PanelCard>
        <ResemblancePanel v-if="data.kind === 'resemblance'" :finding="data.id" />
        <EvidenceChart
          v-else-if="data.service"
          :service="data.service"
          :finding="data"
          :began="data.began ?? data.opened"
          :ended="data.closed"
        />
        <PanelCard title="Plans that answer it" flush>
          <WhenLoaded v-slot="{ data: { items } }" :live="plans">
            <PlanList v-if="items.length > 0" :plans="items" />
            <EmptyState v-else-if="data.closed" title="No plan answered this finding" icon="plans" />
            <EmptyState v-else title="No plan answers this finding" icon="plans">
              An <RouterLink to="/operations">operation</RouterLink> whose event matches it would propose one.
            </EmptyState>
          </WhenLoaded>
        </PanelCard>
      </div>
      <div class="stack">
        <PanelCard title="Particulars"><FactList :facts="particularsOf(data)" /></PanelCard>
        <PanelCard v-if="Object.keys(data.evidence).length > 0" :title="data.closed ? 'Last evidence' : 'Evidence'"
          ><FactList :facts="evidenceOf(data)"
        /></PanelCard>
      </div>
    </div>
  </WhenLoaded>
</template>
