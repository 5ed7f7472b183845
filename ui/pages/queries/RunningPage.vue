<script setup lang="ts">
import { computed, defineAsyncComponent } from 'vue';
import type { Page, QueryView } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import FormDialog from '../../components/FormDialog.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { fileLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { bytes, compact, count, NOTHING } from '../../lib/quantities.js';
import { useParameter } from '../../lib/url-state.js';
import QueriesHeader from './QueriesHeader.vue';

const CqlEditor = defineAsyncComponent(() => import('./CqlEditor.vue'));
const queries = useLive<Page<QueryView>>('/queries', 5000);
const name = useParameter('query');
const chosen = computed(() => queries.data?.items.find((query) => query.name === name.value));
const queriesFirst = (all: readonly QueryView[]): QueryView[] =>
  all.toSorted((a, b) => Number(a.kind !== 'query') - Number(b.kind !== 'query'));
</script>

<template>
  <QueriesHeader />
  <PanelCard title="In the engine" :about="queries.data && count(queries.data.items.length, 'statement')" flush>
    <WhenLoaded v-slot="{ data }" :live="queries">
      <EmptyState v-if="data.items.length === 0" title="No query is running" icon="code">
        Each measured service and each rule generates some. Put your own in a <code>.cql</code> file of the site.
      </EmptyState>
      <table v-else>
        <thead>
          <tr>
            <th>Query</th>
            <th class="wide-only">From</th>
            <th class="number">Rows in / s</th>
            <th class="number wide-only">Rows out / s</th>
            <th class="number">Memory</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(query, index) in queriesFirst(data.items)" :key="index">
            <td class="query">
              <RouterLink :to="{ query: { query: query.name } }">{{ query.name }}</RouterLink>
              <span v-if="query.kind !== 'query'" class="badge">{{ query.kind }}</span>
              <span v-if="query.suspended" class="badge" data-tone="bad">Suspended</span>
            </td>
            <td class="wide-only">
              <RouterLink v-if="query.origin.endsWith('.cql')" :to="fileLink(query.origin)">{{
                query.origin
              }}</RouterLink>
              <span v-else class="muted">{{ query.origin }}</span>
            </td>
            <td class="number">{{ query.kind === 'query' ? compact(query.rowsInPerSecond) : NOTHING }}</td>
            <td class="number wide-only">{{ query.kind === 'query' ? compact(query.rowsOutPerSecond) : NOTHING }}</td>
            <td class="number">{{ query.kind === 'query' ? bytes(query.memoryBytes) : NOTHING }}</td>
          </tr>
        </tbody>
      </table>
    </WhenLoaded>
  </PanelCard>
  <FormDialog v-if="chosen" :title="chosen.name" wide @close="name = ''">
    <NoticeBar v-if="chosen.suspended" tone="bad">It is suspended: {{ chosen.suspended }}</NoticeBar>
    <CqlEditor class="surface text" :model-value="chosen.cql" label="The query’s CQL" readonly />
    <h3>How it runs</h3>
    <pre>{{ chosen.plan }}</pre>
    <dl class="facts">
      <dt>Memory</dt>
      <dd>{{ bytes(chosen.memoryBytes) }}</dd>
      <dt>Its bound</dt>
      <dd>{{ chosen.memoryBound }}</dd>
      <dt>Rows so far</dt>
      <dd>{{ compact(chosen.rowsIn) }} in, {{ compact(chosen.rowsOut) }} out</dd>
    </dl>
  </FormDialog>
</template>

<style scoped>
.badge {
  margin-left: 6px;
}
.text {
  overflow: hidden;
}
.query {
  font-weight: 500;
  overflow-wrap: anywhere;
}
</style>
