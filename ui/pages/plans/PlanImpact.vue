<script setup lang="ts">
import type { PlanListing } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import { compact, number, share, watts, type Formatter } from '../../lib/quantities.js';

type Impact = PlanListing['impact'][number];
defineProps<{ impact: readonly Impact[] }>();

function changesOf({ before, after, load }: Impact): { label: string; before: string; after: string }[] {
  const headroomOf = (capacity: number | null): number | null =>
    capacity && load !== null ? 1 - load / capacity : null;
  const figures: [string, number | null, number | null, Formatter][] = [
    ['Servers serving', before.serving, after.serving, number],
    ['Capacity', before.capacity, after.capacity, compact],
    ['Headroom', headroomOf(before.capacity), headroomOf(after.capacity), share],
    ['Power', before.watts, after.watts, watts],
    ['Price an hour', before.pricePerHour, after.pricePerHour, number],
  ];
  return figures.flatMap(([label, from, to, format]) =>
    from === null || to === null ? [] : [{ label, before: format(from), after: format(to) }],
  );
}
</script>

<template>
  <div v-for="one in impact" :key="one.service" class="stack tight">
    <h3 v-if="impact.length > 1">{{ one.service }}</h3>
    <dl>
      <template v-for="{ label, before, after } in changesOf(one)" :key="label">
        <dt class="muted">{{ label }}</dt>
        <dd>{{ before }}</dd>
        <dd class="muted"><AppIcon name="arrow" :size="14" /><span class="unseen">becomes</span></dd>
        <dd :class="{ name: before !== after }">{{ after }}</dd>
      </template>
    </dl>
    <p v-if="one.load !== null" class="muted small">At a load of {{ compact(one.load) }} transactions.</p>
  </div>
</template>

<style scoped>
dl {
  display: grid;
  grid-template-columns: 1fr auto auto auto;
  gap: 7px 10px;
  align-items: center;
  font-variant-numeric: tabular-nums;
}
dd {
  position: relative;
  display: flex;
  justify-content: end;
}
</style>
