<script setup lang="ts">
import { computed } from 'vue';

const props = defineProps<{ diff: string }>();
const tones: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'info' };
const lines = computed(() =>
  props.diff
    .slice(Math.max(0, props.diff.search(/^@@/m)))
    .trimEnd()
    .split('\n'),
);
</script>

<template>
  <pre
    tabindex="0"
    role="group"
    aria-label="Changes"
  ><span v-for="(line, index) in lines" :key="index" :data-tone="tones[line.charAt(0)]">{{ line }}</span></pre>
</template>

<style scoped>
pre {
  max-height: 50vh;
  padding-inline: 0;
  overflow-y: auto;
}
span {
  display: block;
  padding: 0 14px;
}
[data-tone] {
  background: var(--tone-soft);
  color: var(--tone);
}
</style>
