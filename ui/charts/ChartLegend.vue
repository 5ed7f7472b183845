<script setup lang="ts">
import type { Hue } from './palette.js';

defineProps<{ entries: readonly { label: string; hue: Hue; look?: string; value?: string }[] }>();
</script>

<template>
  <ul class="legend small">
    <li v-for="{ label, hue, look, value } in entries" :key="label">
      <i :class="look" :style="{ color: `var(--chart-${hue})` }" />
      <span class="muted">{{ label }}</span>
      <strong v-if="value">{{ value }}</strong>
    </li>
  </ul>
</template>

<style scoped>
.legend {
  display: flex;
  flex-wrap: wrap;
  gap: 2px 14px;
  font-variant-numeric: tabular-nums;
}
li {
  display: flex;
  gap: 6px;
  align-items: center;
}
i {
  width: 14px;
  border-top: 2px solid;
}
.limit {
  border-top-style: dashed;
}
.band,
.bars {
  border-top-width: 9px;
  border-radius: 2px;
}
.band {
  opacity: 0.3;
}
.dot {
  width: 7px;
  border-top-width: 7px;
  border-radius: 50%;
}
</style>
