<script setup lang="ts">
import { computed } from 'vue';
import type { AuditView, Page } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import EmptyState from '../../components/EmptyState.vue';
import FactList from '../../components/FactList.vue';
import ListPager from '../../components/ListPager.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { apiUrl, withQuery } from '../../lib/api.js';
import { findingLink, incidentLink, planLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { useParameter } from '../../lib/url-state.js';

const actor = useParameter('actor');
const action = useParameter('action');
const subject = useParameter('subject');
const after = useParameter('after');
const filter = computed(() => ({ actor: actor.value, action: action.value, subject: subject.value }));
const audit = useLive<Page<AuditView>>(() => withQuery('/audit', { ...filter.value, after: after.value, limit: 50 }));

function linkOf(entry: AuditView): string | undefined {
  if (/^(plan|step)\./.test(entry.action)) return planLink(entry.subject);
  if (entry.action === 'incident.marked') return incidentLink(entry.subject);
  return entry.action.startsWith('finding.') ? findingLink(entry.subject) : undefined;
}
</script>

<template>
  <PageHeader title="Audit trail" about="Who did what, and why. An entry cannot be changed or deleted.">
    <a
      v-for="(label, format) in { csv: 'CSV', jsonl: 'JSON Lines' }"
      :key="format"
      class="button"
      download
      :href="apiUrl(withQuery('/audit/export', { ...filter, format }))"
    >
      <AppIcon name="download" />Export {{ label }}
    </a>
  </PageHeader>
  <div class="row">
    <input v-model.lazy.trim="actor" type="search" aria-label="Actor" placeholder="Actor" />
    <input v-model.lazy.trim="action" type="search" aria-label="Action" placeholder="Action" />
    <input v-model.lazy.trim="subject" type="search" aria-label="Subject" placeholder="Subject" />
  </div>
  <PanelCard title="Entries" about="Newest first" flush>
    <WhenLoaded v-slot="{ data }" :live="audit">
      <EmptyState v-if="data.items.length === 0" title="No entry matches" icon="search"
        >A filter must match the whole name.</EmptyState
      >
      <ul v-else class="rows">
        <li v-for="entry in data.items" :key="entry.id" class="entry-line">
          <TimeStamp class="muted" :time="entry.time" exact />
          <span class="name">{{ entry.actor }}</span>
          <span
            ><code>{{ entry.action }}</code></span
          >
          <div class="about">
            <RouterLink v-if="linkOf(entry)" :to="linkOf(entry)!">{{ entry.subject }}</RouterLink>
            <span v-else>{{ entry.subject }}</span>
            <p v-if="entry.reason" class="muted">{{ entry.reason }}</p>
            <details v-if="entry.detail" class="small">
              <summary class="muted">Details</summary>
              <FactList :facts="entry.detail" />
            </details>
          </div>
        </li>
      </ul>
    </WhenLoaded>
    <template #footer><ListPager :next="audit.data?.next" /></template>
  </PanelCard>
</template>

<style scoped>
.entry-line {
  display: grid;
  grid-template-columns: 124px 110px 190px minmax(0, 1fr);
  gap: 4px 12px;
  padding-block: 9px;
  font-variant-numeric: tabular-nums;
}
.about {
  display: flex;
  flex-wrap: wrap;
  gap: 2px 10px;
  align-items: baseline;
  overflow-wrap: anywhere;
}
details {
  margin-left: auto;
}
details[open] {
  width: 100%;
}
@media (width < 1100px) {
  .entry-line {
    display: flex;
    flex-wrap: wrap;
  }
  .about {
    width: 100%;
  }
}
</style>
