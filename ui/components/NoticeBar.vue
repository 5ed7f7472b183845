<script setup lang="ts">
import type { Tone } from '../lib/tones.js';
import AppIcon from './AppIcon.vue';

const { tone = 'info' } = defineProps<{ tone?: Tone }>();
const iconOf = { plain: 'info', info: 'info', good: 'check', warn: 'alert', bad: 'alert' } as const;
</script>

<template>
  <div class="notice" :data-tone="tone" :role="tone === 'bad' ? 'alert' : 'status'">
    <AppIcon :name="iconOf[tone]" class="toned" />
    <div class="text"><slot /></div>
    <slot name="action" />
  </div>
</template>

<style scoped>
.notice {
  display: flex;
  gap: 10px;
  padding: 10px 14px;
  border: 1px solid color-mix(in srgb, var(--tone) 25%, transparent);
  border-radius: 8px;
  background: var(--tone-soft);
}
svg {
  margin-top: 2px;
}
.text {
  flex: 1;
  min-width: 0;
  white-space: pre-line;
}
.text :deep(a) {
  text-decoration: underline;
}
</style>
