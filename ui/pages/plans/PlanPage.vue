<script setup lang="ts">
import { computed } from 'vue';
import type { PlanView } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, withQuery } from '../../lib/api.js';
import { findingLink } from '../../lib/links.js';
import { useLive, type Live } from '../../lib/live.js';
import { words } from '../../lib/quantities.js';
import { causes, planTones } from '../../lib/tones.js';
import EvidenceChart from '../findings/EvidenceChart.vue';
import PlanDecision from './PlanDecision.vue';
import PlanGuards from './PlanGuards.vue';
import PlanImpact from './PlanImpact.vue';
import PlanSteps from './PlanSteps.vue';

const props = defineProps<{ id: string }>();
const plan: Live<PlanView> = useLive(path`/plans/${props.id}`, () => (plan.data?.state === 'running' ? 1000 : 2500));
const finding = computed(() => (plan.data?.trigger.kind === 'finding' ? plan.data.trigger.finding : undefined));
const service = computed(() => finding.value?.service ?? plan.data?.services[0]);
</script>

<template>
  <PageHeader :title="plan.data?.summary.replace(/\.$/, '') ?? 'Plan'" :parent="{ to: '/plans', label: 'Plans' }">
    <template v-if="plan.data" #badges
      ><span class="badge" :data-tone="planTones[plan.data.state]">{{ words(plan.data.state) }}</span></template
    >
    <a v-if="plan.data?.temporalUrl" class="button" :href="plan.data.temporalUrl" target="_blank" rel="noreferrer"
      >Open in Temporal<AppIcon name="external"
    /></a>
  </PageHeader>
  <WhenLoaded v-slot="{ data }" :live="plan">
    <PlanDecision :plan="data" />
    <NoticeBar v-if="data.outcome" :tone="data.needsPerson ? 'bad' : planTones[data.state]">
      <strong v-if="data.needsPerson">A person must look at this. </strong>{{ data.outcome }}
      <template v-if="data.cleared !== undefined">{{
        data.cleared ? ' The finding has closed.' : ' The finding did not close.'
      }}</template>
    </NoticeBar>
    <NoticeBar v-else-if="data.state === 'shadow'"
      >The service is in shadow mode. This is what Headroom would have done; nothing was changed.</NoticeBar
    >
    <div class="with-aside">
      <div class="stack">
        <PanelCard title="Why">
          <template v-if="finding" #tools
            ><RouterLink class="small" :to="findingLink(finding.id)">The finding</RouterLink></template
          >
          <p v-if="data.cause">
            <strong>{{ causes[data.cause].label }}.</strong> {{ causes[data.cause].meaning }}
          </p>
          <ul class="bullets">
            <li v-for="(reason, index) in data.reasons" :key="index">{{ reason }}</li>
          </ul>
        </PanelCard>
        <PanelCard v-if="data.steps.length > 0" title="Steps">
          <PlanSteps :steps="data.steps" />
          <NoticeBar v-if="data.dropped.length > 0" tone="warn">
            <p v-for="{ server, reason } in data.dropped" :key="server">
              <strong>{{ server }}</strong> was left out: {{ reason }}
            </p>
          </NoticeBar>
        </PanelCard>
        <EvidenceChart
          v-if="service"
          :service="service"
          :finding="finding"
          :began="finding?.began ?? data.createdAt"
          :ended="data.endedAt"
        />
      </div>
      <div class="stack">
        <PanelCard v-if="data.impact.length > 0" title="Before and after"
          ><PlanImpact :impact="data.impact"
        /></PanelCard>
        <PanelCard v-if="data.guards.length > 0" title="Guards"><PlanGuards :guards="data.guards" /></PanelCard>
        <PanelCard title="Record">
          <template #tools
            ><RouterLink class="small" :to="withQuery('/audit', { subject: id })">Audit trail</RouterLink></template
          >
          <dl class="facts">
            <dt>Operation</dt>
            <dd>
              <RouterLink :to="withQuery('/plans', { operation: data.operation })">{{ data.operation }}</RouterLink>
            </dd>
            <dt>Trigger</dt>
            <dd v-if="data.trigger.kind === 'manual'">{{ data.trigger.by }}, by hand</dd>
            <dd v-else-if="data.trigger.kind === 'timer'">A timer, due <TimeStamp :time="data.trigger.due" exact /></dd>
            <dd v-else>{{ words(data.trigger.finding.kind) }} finding</dd>
            <dt>Made</dt>
            <dd><TimeStamp :time="data.createdAt" exact /></dd>
            <template v-if="!data.approval.required">
              <dt>Approval</dt>
              <dd>{{ data.approval.reason }}</dd>
            </template>
            <template v-for="{ by, time, comment } in data.approvals" :key="by">
              <dt>Approved</dt>
              <dd>{{ by }}, <TimeStamp :time="time" exact />{{ comment ? `: ${comment}` : '' }}</dd>
            </template>
            <template v-if="data.endedAt">
              <dt>Ended</dt>
              <dd><TimeStamp :time="data.endedAt" exact /></dd>
            </template>
            <dt>Id</dt>
            <dd>
              <code>{{ data.id }}</code>
            </dd>
            <dt>Digest</dt>
            <dd>
              <code>{{ data.digest }}</code>
            </dd>
          </dl>
        </PanelCard>
      </div>
    </div>
  </WhenLoaded>
</template>
