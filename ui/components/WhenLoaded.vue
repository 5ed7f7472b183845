<script setup lang="ts" generic="T">
import type { Live } from '../lib/live.js';
import EmptyState from './EmptyState.vue';
import NoticeBar from './NoticeBar.vue';

defineProps<{ live: Live<T> }>();
</script>

<template>
  <template v-if="live.data !== undefined">
    <NoticeBar v-if="live.refusal" tone="bad">{{ live.refusal }}</NoticeBar>
    <slot :data="live.data" />
  </template>
  <EmptyState v-else-if="live.isMissing" class="failure" title="Nothing was found" icon="search" role="alert">{{
    live.error
  }}</EmptyState>
  <EmptyState
    v-else-if="live.error"
    class="failure"
    title="This could not be loaded"
    icon="alert"
    tone="bad"
    role="alert"
  >
    {{ live.error }}
    <template #action><button class="button" @click="live.refresh()">Try again</button></template>
  </EmptyState>
  <div v-else class="loading" role="status" aria-label="Loading" aria-busy="true"><i /><i /><i /></div>
</template>

<style scoped>
/* Outside a card, it needs one of its own. */
.failure:not(section *) {
  border: 1px solid var(--line);
  border-radius: var(--radius);
  background: var(--surface);
}
.loading {
  display: grid;
  gap: 12px;
  padding: 20px 16px;
  /* Still at first: without a graphics card, each frame of an animation slows the load that it stands for. */
  animation: breathe 0.9s 1s infinite alternate;
}
i {
  width: 70%;
  height: 14px;
  border-radius: 7px;
  background: var(--sunken);
}
i:first-child {
  width: 40%;
}
@keyframes breathe {
  to {
    opacity: 0.3;
  }
}
</style>
