<script setup lang="ts">
import { icons, type IconName } from './icons.js';

const { size = 16 } = defineProps<{ name: IconName; size?: number }>();
</script>

<template>
  <svg :width="size" :height="size" viewBox="0 0 24 24" aria-hidden="true"><path :d="icons[name]" /></svg>
</template>

<style scoped>
svg {
  flex: none;
  fill: none;
  stroke: currentcolor;
  stroke-width: 1.9;
  stroke-linecap: round;
  stroke-linejoin: round;
}
</style>
