<script setup lang="ts">
import { computed } from 'vue';
import type { ServiceEntry } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import { serviceLink } from '../../lib/links.js';
import { number } from '../../lib/quantities.js';
import { BOX, layOut } from './dependency-layout.js';

const props = defineProps<{ services: readonly ServiceEntry[] }>();
const layout = computed(() => layOut(props.services));
</script>

<template>
  <EmptyState v-if="layout.boxes.length === 0" title="No service depends on another" icon="arrow">
    Add <code>depends_on</code> to a service. Headroom then starts and stops them in order, and can name the tier that a
    slow one waits for.
  </EmptyState>
  <div v-else class="scroll">
    <div class="graph" :style="{ width: `${layout.width}px` }">
      <svg :width="layout.width" :height="layout.height" aria-hidden="true">
        <path v-for="arrow in layout.arrows" :key="arrow" :d="arrow" />
      </svg>
      <RouterLink
        v-for="{ service, x, y } in layout.boxes"
        :key="service.name"
        :to="serviceLink(service.name)"
        :style="{ left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` }"
      >
        <strong>{{ service.name }}</strong>
        <span class="muted small">{{ number(service.serving) }} of {{ number(service.servers) }} serving</span>
      </RouterLink>
    </div>
  </div>
</template>

<style scoped>
.scroll {
  max-height: 440px;
  padding: 20px 16px;
  overflow: auto;
}
.graph {
  position: relative;
}
svg {
  display: block;
  fill: none;
  stroke: var(--chart-grey);
  stroke-width: 1.5;
}
a {
  position: absolute;
  display: grid;
  align-content: center;
  padding: 0 12px;
  border: 1px solid var(--line-strong);
  border-radius: 8px;
  background: var(--surface);
  color: inherit;
  line-height: 1.3;
}
a:hover {
  border-color: var(--accent);
  text-decoration: none;
}
strong {
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
</style>
