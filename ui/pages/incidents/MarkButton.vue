<script setup lang="ts">
import { ref } from 'vue';
import { useRouter } from 'vue-router';
import type { IncidentView } from '../../../app/api/types.js';
import DurationSelect from '../../components/DurationSelect.vue';
import FormDialog from '../../components/FormDialog.vue';
import { post } from '../../lib/api.js';
import { incidentLink } from '../../lib/links.js';
import { needs } from '../../lib/session.js';
import { fromField, iso, toField } from '../../lib/time.js';

const props = defineProps<{ server?: string; service?: string; time?: string }>();
const router = useRouter();
const form = ref<{ title: string; server: string; time: string; lead: string; plan: string }>();

function open(): void {
  const time = toField(props.time ? Date.parse(props.time) : Date.now());
  form.value = { title: '', server: props.server ?? '', time, lead: '40m', plan: '' };
}

async function mark(): Promise<void> {
  const { time, plan, ...rest } = form.value!;
  const marking = { ...rest, service: props.service, time: iso(fromField(time)), plan: plan.trim() || undefined };
  const { id } = await post<IncidentView>('/incidents', marking);
  await router.push(incidentLink(id));
}
</script>

<template>
  <button class="button" v-bind="needs('operator')" @click="open">Mark an incident…</button>
  <FormDialog
    v-if="form"
    title="Mark an incident"
    confirm="Mark"
    done="Marked."
    :action="mark"
    @close="form = undefined"
  >
    <p class="muted">You get a finding when a server of the same service resembles the lead-up to it.</p>
    <label class="field">What happened <input v-model="form.title" required maxlength="200" /></label>
    <label class="field">Server <input v-model.trim="form.server" required /></label>
    <label class="field">When it struck <input v-model="form.time" type="datetime-local" required /></label>
    <DurationSelect v-model="form.lead" label="Lead-up" :choices="['10m', '20m', '40m', '2h', '8h', '1d']" />
    <label class="field"
      >The plan that helped <input v-model="form.plan" placeholder="Its id; by default the nearest that succeeded"
    /></label>
  </FormDialog>
</template>
