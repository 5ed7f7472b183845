<script setup lang="ts">
import { ref } from 'vue';
import { zone } from '../lib/preferences.js';
import type { TimeRange } from '../lib/range.js';
import { fromField, momentOf, toField } from '../lib/time.js';
import AppIcon from './AppIcon.vue';
import ChoiceBar from './ChoiceBar.vue';
import FormDialog from './FormDialog.vue';

/** `shown` is the range as the server last resolved it. */
const props = defineProps<{ range: TimeRange; presets: readonly string[]; shown?: { from: string; to: string } }>();
const custom = ref<{ from: string; to: string }>();

const bounds = (): [number, number] => [Date.parse(props.shown!.from), Date.parse(props.shown!.to)];

function edit(): void {
  const [from, to] = bounds();
  custom.value = { from: toField(from), to: toField(to) };
}

async function apply(): Promise<void> {
  const [from, to] = [fromField(custom.value!.from), fromField(custom.value!.to)];
  if (from >= to) throw new Error('The start must come before the end.');
  props.range.zoom(from, to);
}

function zoomOut(): void {
  const [from, to] = bounds();
  const end = Math.max(to, Math.min(Date.now(), to + (to - from) / 2));
  props.range.zoom(end - 2 * (to - from), end);
}
</script>

<template>
  <div class="row">
    <ChoiceBar
      label="Time range"
      :choices="Object.fromEntries(presets.map((last) => [last, last]))"
      :model-value="range.last"
      @update:model-value="range.follow($event!)"
    />
    <button class="button" title="Choose a range" :disabled="!shown" @click="edit">
      <AppIcon name="clock" />
      <template v-if="shown && !range.last">{{ momentOf(shown.from) }} – {{ momentOf(shown.to) }}</template>
    </button>
    <button class="button" title="Zoom out" :disabled="!shown" @click="zoomOut"><AppIcon name="zoomOut" /></button>
    <FormDialog v-if="custom" title="Choose a range" confirm="Show" :action="apply" @close="custom = undefined">
      <label class="field">From <input v-model="custom.from" type="datetime-local" required /></label>
      <label class="field">To <input v-model="custom.to" type="datetime-local" required /></label>
      <p class="muted small">Times are {{ zone === 'utc' ? 'UTC' : 'local' }}. You can also drag across a chart.</p>
    </FormDialog>
  </div>
</template>
