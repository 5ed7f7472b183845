<script setup lang="ts">
import { computed, defineAsyncComponent, onScopeDispose, ref, watch } from 'vue';
import { useRoute, useRouter } from 'vue-router';
import type { CountedPage, QueryPreview, ServerRow } from '../../../app/api/types.js';
import ChoiceBar from '../../components/ChoiceBar.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { request } from '../../lib/api.js';
import { fileLink } from '../../lib/links.js';
import { useLive, type Live } from '../../lib/live.js';
import { count } from '../../lib/quantities.js';
import { HOUR, MINUTE } from '../../lib/time.js';
import { examples } from './examples.js';
import QueriesHeader from './QueriesHeader.vue';
import TrialOutput from './TrialOutput.vue';

const CqlEditor = defineAsyncComponent(() => import('./CqlEditor.vue'));

const TYPING_PAUSE_MS = 600;
/** A costly query is run less often, so that it takes a small share of a core. */
const REST_FACTOR = 8;
/** From this size, five minutes of samples are too many to read again at every pause in typing. */
const LARGE_FLEET = 3000;
const spans: Record<string, string> = { '1m': '1m', '5m': '5m', '15m': '15m', '1h': '1h', '24h': '24h' };

// The text is kept in the URL's fragment, which has no limit of length and reaches no log.
const route = useRoute();
const router = useRouter();
const tried = computed(() => route.hash.slice(1) || examples['Busiest servers']);
const text = ref(tried.value);
const fleet = useLive<CountedPage<ServerRow>>(route.query.last ? undefined : '/cms/servers?limit=1', HOUR);
const last = computed(() => String(route.query.last ?? ((fleet.data?.total ?? 0) < LARGE_FLEET ? '5m' : '1m')));
const run = (span = last.value): void => void router.replace({ query: { last: span }, hash: `#${text.value || ' '}` });

let timer: ReturnType<typeof setTimeout> | undefined;
watch(text, () => {
  clearTimeout(timer);
  timer = setTimeout(() => run(), TYPING_PAUSE_MS);
});
onScopeDispose(() => clearTimeout(timer));

const preview: Live<QueryPreview> = useLive(
  () => (fleet.isChanging ? undefined : `${last.value} ${tried.value}`),
  () => (preview.refusal ? 10 * MINUTE : Math.max(3000, REST_FACTOR * (preview.data?.tookMs ?? 0))),
  (_, signal) => request('POST', '/queries/preview', { cql: tried.value, from: `now-${last.value}` }, signal),
);
</script>

<template>
  <QueriesHeader />
  <div class="with-aside">
    <div class="stack">
      <PanelCard title="CQL" about="Runs as you type, on stored rows" class="editor" flush>
        <template #tools>
          <ChoiceBar label="Rows of the last" :choices="spans" :model-value="last" @update:model-value="run" />
        </template>
        <div class="room">
          <CqlEditor
            v-model="text"
            label="CQL to try"
            :sources="preview.data?.sources"
            :faults="preview.data?.faults"
            @submit="run()"
          />
        </div>
      </PanelCard>
      <WhenLoaded v-slot="{ data }" :live="preview">
        <NoticeBar v-for="(fault, index) in data.faults" :key="index" tone="bad"
          >Line {{ fault.line }}: {{ fault.message }}</NoticeBar
        >
        <NoticeBar v-if="data.stopped" tone="warn">{{ data.stopped }}</NoticeBar>
        <TrialOutput v-for="output in data.outputs" :key="output.name" :output="output" />
        <p v-if="data.outputs.length > 0" class="muted small">
          Read {{ count(data.rowsRead, 'row') }} in {{ data.tookMs }} ms. To keep a query running, put it in a
          <RouterLink :to="fileLink('queries.cql')">.cql file of the site</RouterLink>.
        </p>
      </WhenLoaded>
    </div>
    <div class="stack">
      <PanelCard title="Examples">
        <div class="row">
          <button v-for="(cql, title) in examples" :key="title" class="button compact" @click="text = cql">
            {{ title }}
          </button>
        </div>
      </PanelCard>
      <PanelCard v-if="preview.data" title="What a query can read">
        <div>
          <details v-for="(columns, name) in preview.data.sources" :key="name" :open="name === 'samples'">
            <summary>{{ name }}</summary>
            <p class="muted small">{{ columns.join(', ') }}</p>
          </details>
        </div>
      </PanelCard>
    </div>
  </div>
</template>

<style scoped>
.editor {
  --editor-height: 220px;
}
.room {
  min-height: var(--editor-height);
}
summary {
  padding: 3px 0;
}
details p {
  padding: 0 0 6px 14px;
}
</style>
