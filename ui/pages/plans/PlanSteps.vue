<script setup lang="ts">
import type { StepView } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import type { IconName } from '../../components/icons.js';
import { now } from '../../lib/clock.js';
import { words } from '../../lib/quantities.js';
import { duration } from '../../lib/time.js';
import type { Tone } from '../../lib/tones.js';

defineProps<{ steps: readonly StepView[] }>();

const MOST_JOBS = 8;
const looks: Record<StepView['state'], { tone: Tone; icon?: IconName }> = {
  pending: { tone: 'plain' },
  running: { tone: 'info' },
  done: { tone: 'good', icon: 'check' },
  failed: { tone: 'bad', icon: 'close' },
  skipped: { tone: 'plain' },
  undoing: { tone: 'warn', icon: 'history' },
  undone: { tone: 'warn', icon: 'history' },
};

const took = ({ startedAt, endedAt }: StepView): string =>
  duration((endedAt ? Date.parse(endedAt) : now.value) - Date.parse(startedAt!));
const notable = ({ jobs }: StepView): StepView['jobs'] =>
  jobs
    .filter((job) => job.state !== 'done' || job.output)
    .toSorted((a, b) => Number(b.state === 'failed') - Number(a.state === 'failed'));
const doneOf = ({ jobs }: StepView): string =>
  jobs.length > 1 ? ` · ${jobs.filter(({ state }) => state === 'done').length} of ${jobs.length}` : '';
</script>

<template>
  <ol>
    <li
      v-for="(step, index) in steps"
      :key="index"
      class="step"
      :class="step.state"
      :data-tone="looks[step.state].tone"
    >
      <span class="dot" aria-hidden="true">
        <AppIcon v-if="looks[step.state].icon" :name="looks[step.state].icon!" :size="14" />
        <template v-else>{{ index + 1 }}</template>
      </span>
      <div class="body">
        <div class="row">
          <span class="headline text">{{ step.text }}</span>
          <span v-if="step.state !== 'pending'" class="small toned">
            {{ words(step.state) }}{{ doneOf(step) }}{{ step.startedAt ? ` · ${took(step)}` : '' }}
          </span>
        </div>
        <p v-if="step.undo" class="muted small">Undo: {{ step.undo }}</p>
        <details v-if="step.servers.length > 5" class="small muted">
          <summary>All {{ step.servers.length }} servers</summary>
          {{ step.servers.join(', ') }}
        </details>
        <div v-for="(job, at) in notable(step).slice(0, MOST_JOBS)" :key="at" class="small">
          <strong v-if="job.server">{{ job.server }}: </strong>{{ job.undo ? 'undo, ' : ''
          }}{{ job.note ?? (job.state === 'running' ? job.phase : job.state) }}
          <pre v-if="job.output">{{ job.output }}</pre>
        </div>
        <p v-if="notable(step).length > MOST_JOBS" class="muted small">
          and {{ notable(step).length - MOST_JOBS }} more
        </p>
      </div>
    </li>
  </ol>
</template>

<style scoped>
.step {
  position: relative;
  display: grid;
  grid-template-columns: 24px minmax(0, 1fr);
  gap: 12px;
}
.step:not(:last-child) {
  padding-bottom: 16px;
}
.step:not(:last-child)::before {
  position: absolute;
  inset: 27px auto 3px 11px;
  border-left: 2px solid var(--line);
  content: '';
}
.dot {
  position: relative;
  display: grid;
  place-content: center;
  height: 24px;
  border-radius: 50%;
  background: var(--tone-soft);
  color: var(--tone);
  font-size: 12px;
  font-weight: 600;
}
:is(.running, .undoing) .dot::after {
  position: absolute;
  inset: -2px;
  border: 2px solid transparent;
  border-top-color: var(--tone);
  border-radius: 50%;
  animation: spin 1s linear infinite;
  content: '';
}
.body {
  display: grid;
  gap: 2px;
  padding-top: 1px;
}
.body .row {
  row-gap: 0;
}
.text {
  flex: 1 1 220px;
}
@keyframes spin {
  to {
    rotate: 1turn;
  }
}
</style>
