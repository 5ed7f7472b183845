<script setup lang="ts">
import { computed } from 'vue';
import type { PreviewOutput } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import { bytes, count, naturally } from '../../lib/quantities.js';

const props = defineProps<{ output: PreviewOutput }>();
const exact = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 6,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
} as Intl.NumberFormatOptions);
const isNumber = (index: number): boolean => ['integer', 'double'].includes(props.output.columns[index]!.type);
// A relation's rows have no order, and would jump about from one run to the next.
const rows = computed(() =>
  props.output.yields === 'relation'
    ? props.output.rows.toSorted(([a], [b]) => (isNumber(0) ? Number(a) - Number(b) : naturally(String(a), String(b))))
    : props.output.rows,
);

function describe({ yields, rows: { length }, total }: PreviewOutput): string {
  const size = length < total ? `${length} of ${count(total, 'row')}` : count(total, 'row');
  return yields === 'relation' ? `${size}, as it stands now` : `${size}, newest first`;
}
</script>

<template>
  <PanelCard :title="output.name" :about="describe(output)" class="output" flush>
    <template #tools
      ><span class="muted small" :title="`Its bound: ${output.memoryBound}`"
        >{{ bytes(output.memoryBytes) }} of memory</span
      ></template
    >
    <EmptyState v-if="output.rows.length === 0" title="No rows" icon="search"
      >Rows appear here as soon as the data satisfy the query.</EmptyState
    >
    <table v-else>
      <thead>
        <tr>
          <th v-for="({ name }, index) in output.columns" :key="index" :class="{ number: isNumber(index) }">
            {{ name }}
          </th>
        </tr>
      </thead>
      <tbody>
        <tr v-for="(cells, row) in rows" :key="row">
          <td v-for="(cell, index) in cells" :key="index" :class="{ number: isNumber(index) }">
            <span v-if="cell === null" class="muted">null</span>
            <TimeStamp v-else-if="output.columns[index]!.type === 'timestamp'" :time="String(cell)" exact />
            <template v-else>{{ typeof cell === 'number' ? exact.format(cell) : cell }}</template>
          </td>
        </tr>
      </tbody>
    </table>
  </PanelCard>
</template>

<style scoped>
.output > :deep(.body) {
  max-height: 440px;
}
th {
  position: sticky;
  top: 0;
  background: var(--surface);
}
td {
  padding-block: 6px;
}
</style>
