<script setup lang="ts">
import { ref } from 'vue';
import type { FindingView } from '../../../app/api/types.js';
import DurationSelect from '../../components/DurationSelect.vue';
import FormDialog from '../../components/FormDialog.vue';
import { useAction } from '../../lib/action.js';
import { path, post } from '../../lib/api.js';
import { needs } from '../../lib/session.js';

const props = defineProps<{ finding: FindingView; compact?: boolean }>();
const action = useAction();
const silence = ref<{ for: string; comment: string }>();

const acknowledge = (): Promise<unknown> => post(path`/findings/${props.finding.id}/acknowledge`);
const setSilence = (body: object): Promise<unknown> => post(path`/findings/${props.finding.id}/silence`, body);
</script>

<template>
  <div v-if="finding.state === 'open'" class="row">
    <button
      v-if="!finding.acknowledged_by"
      class="button"
      :class="{ compact }"
      v-bind="needs('operator')"
      @click="action.run(acknowledge, 'Acknowledged.')"
    >
      Acknowledge
    </button>
    <button
      v-if="finding.silenced_until"
      class="button"
      :class="{ compact }"
      v-bind="needs('operator')"
      @click="action.run(() => setSilence({ for: '0' }), 'The silence has ended.')"
    >
      End the silence
    </button>
    <button
      v-else
      class="button"
      :class="{ compact }"
      v-bind="needs('operator')"
      @click="silence = { for: '1h', comment: '' }"
    >
      Silence…
    </button>
    <FormDialog
      v-if="silence"
      title="Silence this finding"
      confirm="Silence"
      done="Silenced."
      :action="() => setSilence(silence!)"
      @close="silence = undefined"
    >
      <p class="muted">It stays open and listed, and triggers no operation until the time is up.</p>
      <DurationSelect v-model="silence.for" label="For" />
      <label class="field">Comment, for the audit trail <input v-model="silence.comment" maxlength="2000" /></label>
    </FormDialog>
  </div>
</template>
