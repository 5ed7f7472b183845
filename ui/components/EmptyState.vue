<script setup lang="ts">
import AppIcon from './AppIcon.vue';
import type { IconName } from './icons.js';
import type { Tone } from '../lib/tones.js';

const { icon = 'info', tone = 'plain' } = defineProps<{ title: string; icon?: IconName; tone?: Tone }>();
</script>

<template>
  <div class="empty">
    <span class="mark" :data-tone="tone"><AppIcon :name="icon" :size="20" /></span>
    <strong>{{ title }}</strong>
    <p v-if="$slots.default" class="muted"><slot /></p>
    <slot name="action" />
  </div>
</template>

<style scoped>
.empty {
  display: grid;
  gap: 6px;
  justify-items: center;
  padding: 32px 20px;
  text-align: center;
}
.mark {
  display: flex;
  margin-bottom: 4px;
  padding: 10px;
  border-radius: 50%;
  background: var(--tone-soft);
  color: var(--tone);
}

.empty > :slotted(.button) {
  margin-top: 6px;
}
p {
  max-width: 520px;
  text-wrap: balance;
  overflow-wrap: anywhere;
}
</style>
