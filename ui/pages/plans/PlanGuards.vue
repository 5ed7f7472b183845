<script setup lang="ts">
import { computed, ref } from 'vue';
import type { PlanListing } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import { count, words } from '../../lib/quantities.js';

const props = defineProps<{ guards: PlanListing['guards'] }>();
const looks = {
  blocked: { icon: 'close', tone: 'bad' },
  limited: { icon: 'alert', tone: 'warn' },
  deferred: { icon: 'clock', tone: 'plain' },
  passed: { icon: 'check', tone: 'good' },
} as const;
const showsPassed = ref(false);
const passed = computed(() => props.guards.filter(({ verdict }) => verdict === 'passed').length);
const worstFirst = computed(() =>
  Object.keys(looks)
    .filter((verdict) => verdict !== 'passed' || showsPassed.value)
    .flatMap((wanted) => props.guards.filter(({ verdict }) => verdict === wanted)),
);
</script>

<template>
  <ul class="stack tight">
    <li v-for="({ guard, verdict, reason }, index) in worstFirst" :key="index" :data-tone="looks[verdict].tone">
      <AppIcon :name="looks[verdict].icon" class="toned" />
      <p class="small">
        <strong
          >{{ words(guard) }}<span :class="{ unseen: verdict === 'passed' }"> ({{ verdict }})</span></strong
        >
        <span class="muted reason">{{ reason }}</span>
      </p>
    </li>
    <li v-if="passed > 0 && !showsPassed" data-tone="good">
      <AppIcon name="check" class="toned" />
      <p class="small">
        <strong>{{ passed === guards.length ? 'Every guard passed. ' : 'The others passed. ' }}</strong>
        <a href="" @click.prevent="showsPassed = true">Show {{ count(passed, 'check') }}</a>
      </p>
    </li>
  </ul>
</template>

<style scoped>
li {
  position: relative;
  display: grid;
  grid-template-columns: auto minmax(0, 1fr);
  gap: 8px;
}
svg {
  margin-top: 1px;
}
.reason {
  display: block;
}
</style>
