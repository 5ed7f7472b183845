<script setup lang="ts">
import { computed, shallowRef, useTemplateRef } from 'vue';
import type { HeatGroup, HeatMapView, HeatMeasure } from '../../app/api/types.js';
import ChoiceBar from '../components/ChoiceBar.vue';
import EmptyState from '../components/EmptyState.vue';
import PanelCard from '../components/PanelCard.vue';
import WhenLoaded from '../components/WhenLoaded.vue';
import { withQuery } from '../lib/api.js';
import { useLive } from '../lib/live.js';
import { count } from '../lib/quantities.js';
import { conditions } from '../lib/tones.js';
import { useParameter } from '../lib/url-state.js';
import { BLOCK_GAP_PX, gridsFor, heatScales } from './heat.js';
import HeatBlock from './HeatBlock.vue';
import { useWidth } from './width.js';

const props = defineProps<{ service?: string }>();

const TIP_WIDTH_PX = 240;
const measure = useParameter<HeatMeasure>('heat', 'load');
const choices = Object.fromEntries(Object.entries(heatScales).map(([key, { label }]) => [key, label])) as Record<
  HeatMeasure,
  string
>;
const heat = useLive<HeatMapView>(
  () => withQuery('/heat-map', { measure: measure.value, service: props.service }),
  4000,
);
const total = computed(() => heat.data?.groups.reduce((sum, group) => sum + group.servers.length, 0) ?? 0);
const scale = computed(() => heatScales[heat.data?.measure ?? 'load']);
const width = useWidth(useTemplateRef('area'));
const layout = computed(() => gridsFor(heat.data?.groups.map(({ servers }) => servers.length) ?? [], width.value));
const tip = shallowRef<{ group: HeatGroup; index: number; left: string; top: string }>();

function point(group: HeatGroup, index: number | undefined, { clientX, clientY }: MouseEvent): void {
  const left = Math.min(clientX + 12, innerWidth - TIP_WIDTH_PX);
  tip.value = index === undefined ? undefined : { group, index, left: `${left}px`, top: `${clientY - 12}px` };
}
</script>

<template>
  <PanelCard title="Heat map" :about="heat.data && count(total, 'server')">
    <template #tools><ChoiceBar v-model="measure" label="Colour by" :choices="choices" /></template>
    <WhenLoaded v-slot="{ data }" :live="heat">
      <EmptyState v-if="total === 0" title="No servers yet" icon="fleet">
        Servers appear here once the site lists them, or a pool reports its members.
      </EmptyState>
      <template v-else>
        <div
          ref="area"
          class="blocks"
          :style="{ gridTemplateColumns: `repeat(${layout.across}, minmax(0, 1fr))`, columnGap: `${BLOCK_GAP_PX}px` }"
        >
          <HeatBlock
            v-for="(group, place) in width > 0 ? data.groups : []"
            :key="group.service"
            :group="group"
            :measure="data.measure"
            :grid="layout.grids[place]!"
            @point="(index, event) => point(group, index, event)"
          />
        </div>
        <ul class="key small muted">
          <li v-for="(step, level) in [0, ...scale.steps]" :key="level">
            <i class="swatch" :style="{ background: `var(--heat-${level})` }" />
            {{ level === 0 ? `Under ${scale.steps[0]}%` : `${step}%+` }}
          </li>
          <li><i class="swatch resting" /> Off</li>
          <li><i class="swatch unknown" /> No data</li>
        </ul>
      </template>
    </WhenLoaded>
    <div v-if="tip" class="tip surface small" :style="{ left: tip.left, top: tip.top }">
      <strong>{{ tip.group.servers[tip.index] }}</strong>
      <p v-if="tip.group.values[tip.index] !== null">{{ tip.group.values[tip.index] }}% {{ scale.of }}</p>
      <p class="muted">{{ conditions[tip.group.states[tip.index]!].label }}</p>
    </div>
  </PanelCard>
</template>

<style scoped>
.blocks {
  display: grid;
  grid-auto-flow: dense;
  row-gap: 12px;
}
.key {
  display: flex;
  flex-wrap: wrap;
  gap: 2px 14px;
}
.resting {
  background: var(--line);
}
.unknown {
  background: var(--heat-unknown);
}
.tip {
  position: fixed;
  z-index: 5;
  max-width: 230px;
  padding: 6px 10px;
  box-shadow: var(--shadow);
  translate: 0 -100%;
  pointer-events: none;
}
</style>
