<script setup lang="ts">
import type { Page, RuleView } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { fileLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import QueriesHeader from './QueriesHeader.vue';

const rules = useLive<Page<RuleView>>('/rules', 5000);
</script>

<template>
  <QueriesHeader />
  <PanelCard title="Rules" about="Each holds for each source of messages apart" flush>
    <template #tools
      ><RouterLink class="small" to="/findings?kind=message&state=all">Their findings</RouterLink></template
    >
    <WhenLoaded v-slot="{ data }" :live="rules">
      <EmptyState v-if="data.items.length === 0" title="The site has no message rules" icon="audit">
        A rule opens a finding on log messages, such as <code>{ match: { level: error }, count: 5, within: 1m }</code>.
        Add one under <code>rules:</code> in the <RouterLink to="/operations/editor">editor</RouterLink>.
      </EmptyState>
      <ul v-else class="rows">
        <li v-for="rule in data.items" :key="rule.name" class="row">
          <div class="entry">
            <h3>{{ rule.name }}</h3>
            <p>
              <code>{{ rule.written }}</code>
            </p>
          </div>
          <RouterLink class="button compact" :to="fileLink(rule.file, rule.line)">Edit</RouterLink>
        </li>
      </ul>
    </WhenLoaded>
  </PanelCard>
</template>
