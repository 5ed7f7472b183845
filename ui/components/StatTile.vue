<script setup lang="ts">
import type { Tone } from '../lib/tones.js';

defineProps<{ label: string; value: string; note?: string; tone?: Tone; to?: string }>();
</script>

<template>
  <component :is="to ? 'RouterLink' : 'div'" :to="to" class="tile surface">
    <span class="muted small">{{ label }}</span>
    <span class="value" :class="{ toned: tone }" :data-tone="tone">{{ value }}</span>
    <span v-if="note" class="muted small">{{ note }}</span>
  </component>
</template>

<style scoped>
.tile {
  display: grid;
  align-content: start;
  padding: 12px 16px;
  color: inherit;
}
a.tile:hover {
  border-color: var(--line-strong);
  text-decoration: none;
}
.value {
  font-size: 24px;
  font-weight: 620;
  line-height: 1.35;
  letter-spacing: -0.02em;
}
</style>
