<script setup lang="ts">
import { ref } from 'vue';
import type { ControlView, Page } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { useAction } from '../../lib/action.js';
import { useLive } from '../../lib/live.js';
import { words } from '../../lib/quantities.js';
import { needs } from '../../lib/session.js';
import ControlDialog from './ControlDialog.vue';
import { describe, listed, settable } from './kinds.js';

const controls = useLive<Page<ControlView>>('/controls');
const setting = ref<keyof typeof settable>();
const action = useAction();
const tones = { breaker: 'bad', freeze: 'warn', hold: 'info', maintenance: 'info', quiet: 'plain' };
</script>

<template>
  <PageHeader title="Freeze and holds" about="Ways to keep Headroom’s hands off. Each is in the audit trail." />
  <div class="tiles kinds">
    <PanelCard v-for="({ title, verb, about }, kind) in settable" :key="kind" :title="title">
      <p class="muted">{{ about }}</p>
      <div>
        <button class="button" v-bind="needs('operator')" @click="setting = kind">{{ verb }}…</button>
      </div>
    </PanelCard>
  </div>
  <PanelCard title="In force" flush>
    <WhenLoaded v-slot="{ data }" :live="controls">
      <EmptyState v-if="data.items.length === 0" title="Nothing is frozen or held" icon="play" tone="good"
        >Headroom acts as the site’s operations say.</EmptyState
      >
      <ul v-else class="rows">
        <li v-for="control in listed(data.items)" :key="`${control.kind} ${control.subject}`" class="row">
          <div class="entry">
            <span class="headline">{{ describe(control).text }}{{ control.reason ? `: ${control.reason}` : '' }}</span>
            <div class="row muted small">
              <span class="badge" :data-tone="tones[control.kind]">{{ words(control.kind) }}</span>
              <span>Set {{ 'by' in control ? `by ${control.by}` : '' }} <TimeStamp :time="control.since" /></span>
              <span v-if="control.until">Ends <TimeStamp :time="control.until" /></span>
              <span v-else>No end is set</span>
            </div>
          </div>
          <button
            class="button compact"
            v-bind="needs('operator')"
            @click="action.run(describe(control).end, 'It is no longer in force.')"
          >
            {{ describe(control).verb }}
          </button>
        </li>
      </ul>
    </WhenLoaded>
  </PanelCard>
  <ControlDialog v-if="setting" :kind="setting" @close="setting = undefined" />
</template>

<style scoped>
.kinds {
  grid-template-columns: repeat(auto-fit, minmax(260px, 1fr));
}
</style>
