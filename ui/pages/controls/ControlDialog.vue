<script setup lang="ts">
import { ref } from 'vue';
import DurationSelect from '../../components/DurationSelect.vue';
import FormDialog from '../../components/FormDialog.vue';
import ServiceSelect from '../../components/ServiceSelect.vue';
import { path, post, request } from '../../lib/api.js';
import { settable } from './kinds.js';

const props = defineProps<{ kind: keyof typeof settable; servers?: string }>();
const service = ref('');
const names = ref(props.servers ?? '');
const least = ref(2);
const allowGrowth = ref(false);
const lasts = ref(props.kind === 'hold' ? '4h' : '');
const reason = ref('');

function set(): Promise<unknown> {
  const terms = { for: lasts.value || undefined, reason: reason.value || undefined };
  if (props.kind === 'freeze')
    return request('PUT', '/freeze', { ...terms, service: service.value || undefined, allowGrowth: allowGrowth.value });
  if (props.kind === 'hold') return request('PUT', path`/holds/${service.value}`, { ...terms, servers: least.value });
  return post('/maintenance', { ...terms, servers: names.value.split(/[\s,]+/).filter(Boolean) });
}
</script>

<template>
  <FormDialog :title="settable[kind].title" :confirm="settable[kind].verb" done="It is in force." :action="set">
    <p class="muted">{{ settable[kind].about }}</p>
    <label v-if="kind === 'maintenance'" class="field"
      >Servers <input v-model="names" required placeholder="web01, web[10-14]"
    /></label>
    <label v-else class="field">Service <ServiceSelect v-model="service" :required="kind === 'hold'" /></label>
    <label v-if="kind === 'hold'" class="field"
      >Servers to keep serving <input v-model.number="least" type="number" min="1" required
    /></label>
    <DurationSelect v-model="lasts" label="For" :unlimited="kind === 'hold' ? undefined : 'Until it is lifted'" />
    <label v-if="kind === 'freeze'" class="row"
      ><input v-model="allowGrowth" type="checkbox" />Still let capacity be added</label
    >
    <label class="field">Reason <input v-model="reason" maxlength="2000" /></label>
  </FormDialog>
</template>
