<script setup lang="ts">
import { computed } from 'vue';
import type { OperationView, Page } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import EmptyState from '../../components/EmptyState.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { fileLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import { count } from '../../lib/quantities.js';
import { useParameter } from '../../lib/url-state.js';
import OperationsHeader from './OperationsHeader.vue';
import RunDialog from './RunDialog.vue';

const operations = useLive<Page<OperationView>>('/operations', 5000);
const run = useParameter('run');
const chosen = computed(() => operations.data?.items.find(({ name }) => name === run.value));
</script>

<template>
  <OperationsHeader>
    <RouterLink class="button primary" to="/operations/editor"><AppIcon name="plus" />New operation</RouterLink>
  </OperationsHeader>
  <PanelCard
    title="In the running site"
    :about="operations.data && count(operations.data.items.length, 'operation')"
    flush
  >
    <WhenLoaded v-slot="{ data }" :live="operations">
      <EmptyState v-if="data.items.length === 0" title="The site has no operations yet" icon="operations">
        Without one, Headroom finds faults and proposes nothing. The
        <RouterLink to="/operations/editor">editor</RouterLink> has a starter for each pattern.
      </EmptyState>
      <ul v-else class="rows">
        <li v-for="operation in data.items" :key="operation.name" class="row">
          <div class="entry">
            <div class="row">
              <h3>{{ operation.name }}</h3>
              <span class="badge">{{ operation.pattern }}</span>
              <span v-if="operation.approval === 'auto'" class="badge" data-tone="info">Needs no approval</span>
            </div>
            <p v-if="operation.description">{{ operation.description }}</p>
            <p class="row muted small">
              <span>{{ operation.event.charAt(0).toUpperCase() + operation.event.slice(1) }}</span>
              <AppIcon name="arrow" :size="14" />
              <span>{{ operation.actions.join(', ') }}</span>
              <span v-if="operation.next">Next <TimeStamp :time="operation.next" /></span>
            </p>
          </div>
          <div class="row">
            <RouterLink class="button compact quiet" :to="withQuery('/plans', { operation: operation.name })"
              >Plans</RouterLink
            >
            <RouterLink class="button compact quiet" :to="fileLink(operation.file, operation.line)">Edit</RouterLink>
            <button class="button compact" @click="run = operation.name">
              <AppIcon name="play" :size="14" />Dry run…
            </button>
          </div>
        </li>
      </ul>
    </WhenLoaded>
  </PanelCard>
  <RunDialog v-if="chosen" :key="chosen.name" :operation="chosen" @close="run = ''" />
</template>
