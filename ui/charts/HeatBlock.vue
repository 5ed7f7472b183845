<script setup lang="ts">
import { useTemplateRef, watchPostEffect } from 'vue';
import { useRouter } from 'vue-router';
import type { HeatGroup, HeatMeasure } from '../../app/api/types.js';
import { serviceLink } from '../lib/links.js';
import { count, number } from '../lib/quantities.js';
import { heatScales, paint, type Grid } from './heat.js';

const props = defineProps<{ group: HeatGroup; measure: HeatMeasure; grid: Grid }>();
const emit = defineEmits<{ point: [index: number | undefined, event: MouseEvent] }>();

const router = useRouter();
const canvas = useTemplateRef('canvas');
watchPostEffect(() => canvas.value && paint(canvas.value, props.grid, props.group, heatScales[props.measure]));

function indexAt({ offsetX, offsetY }: MouseEvent): number | undefined {
  const { pitch, columns } = props.grid;
  const index = Math.floor(offsetY / pitch) * columns + Math.floor(offsetX / pitch);
  return index >= 0 && index < props.group.servers.length ? index : undefined;
}

function open(event: MouseEvent): void {
  const index = indexAt(event);
  if (index !== undefined) void router.push(serviceLink(props.group.service, props.group.servers[index]));
}
</script>

<template>
  <div :class="{ wide: grid.isWide }">
    <div class="label small">
      <RouterLink class="name" :to="serviceLink(group.service)">{{ group.service }}</RouterLink>
      <span class="muted">{{ number(group.servers.length) }}</span>
    </div>
    <canvas
      ref="canvas"
      role="img"
      :aria-label="`${count(group.servers.length, 'server')} of ${group.service}`"
      :style="{ width: `${grid.columns * grid.pitch}px`, height: `${grid.rows * grid.pitch}px` }"
      @mousemove="emit('point', indexAt($event), $event)"
      @mouseleave="emit('point', undefined, $event)"
      @click="open"
    />
  </div>
</template>

<style scoped>
.wide {
  grid-column: 1 / -1;
}
.label {
  display: flex;
  gap: 6px;
  margin-bottom: 4px;
  white-space: nowrap;
}
a {
  overflow: hidden;
  text-overflow: ellipsis;
}
canvas {
  display: block;
  max-width: 100%;
  cursor: pointer;
}
</style>
