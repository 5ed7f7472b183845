<script setup lang="ts">
import { NOTHING, number, words } from '../lib/quantities.js';
import TimeStamp from './TimeStamp.vue';

/** For data whose fields are not known beforehand, such as evidence. */
defineProps<{ facts: object }>();

const isTime = (value: unknown): value is string =>
  typeof value === 'string' && /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) && !Number.isNaN(Date.parse(value));

function textOf(value: unknown): string {
  if (value === null || value === undefined) return NOTHING;
  if (typeof value === 'number') return number(value);
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (Array.isArray(value)) return value.map(textOf).join(', ');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
</script>

<template>
  <dl class="facts">
    <template v-for="[name, value] in Object.entries(facts)" :key="name">
      <dt>{{ words(name).replace(/\bcpu\b/i, 'CPU') }}</dt>
      <dd>
        <TimeStamp v-if="isTime(value)" :time="value" exact />
        <template v-else>{{ textOf(value) }}</template>
      </dd>
    </template>
  </dl>
</template>
