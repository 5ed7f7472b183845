<script setup lang="ts">
import { computed, ref, watch } from 'vue';
import { useRouter } from 'vue-router';
import type { Page, ServerRow, ServiceEntry } from '../../app/api/types.js';
import FormDialog from '../components/FormDialog.vue';
import { withQuery } from '../lib/api.js';
import { serviceLink } from '../lib/links.js';
import { useLive } from '../lib/live.js';
import { may } from '../lib/session.js';
import { MINUTE } from '../lib/time.js';
import { destinations } from './navigation.js';

const MOST = 9;
const emit = defineEmits<{ close: [] }>();
const router = useRouter();
const typed = ref('');
const chosen = ref(0);
const services = useLive<Page<ServiceEntry>>('/cms/services', MINUTE);
const servers = useLive<Page<ServerRow>>(
  () => (typed.value ? withQuery('/cms/servers', { search: typed.value, limit: MOST }) : undefined),
  MINUTE,
);

const matches = computed(() =>
  [
    ...destinations
      .filter(({ role }) => !role || may(role))
      .map(({ label, to, key }) => ({ label, to, note: `g ${key}` })),
    ...(services.data?.items ?? []).map(({ name }) => ({ label: name, to: serviceLink(name), note: 'Service' })),
    ...(servers.data?.items ?? []).map(({ name, service }) => ({
      label: name,
      to: serviceLink(service, name),
      note: `Server of ${service}`,
    })),
  ]
    .filter(({ label }) => label.toLowerCase().includes(typed.value.toLowerCase()))
    .slice(0, typed.value ? MOST : destinations.length),
);
watch(typed, () => (chosen.value = 0));

const move = (by: number): number =>
  (chosen.value = Math.max(0, Math.min(matches.value.length - 1, chosen.value + by)));

function go(to: string | undefined): void {
  if (to === undefined) return;
  void router.push(to);
  emit('close');
}
</script>

<template>
  <FormDialog title="Go to" class="jump" @close="emit('close')">
    <input
      v-model="typed"
      role="combobox"
      aria-label="A page, a service or a server"
      aria-controls="matches"
      aria-expanded="true"
      :aria-activedescendant="matches.length > 0 ? `match-${chosen}` : undefined"
      placeholder="A page, a service or a server"
      @keydown.down.prevent="move(1)"
      @keydown.up.prevent="move(-1)"
      @keydown.enter.prevent="go(matches[chosen]?.to)"
    />
    <ul id="matches" role="listbox" aria-label="Matches">
      <li
        v-for="(match, index) in matches"
        :id="`match-${index}`"
        :key="match.to"
        class="row"
        role="option"
        :aria-selected="index === chosen"
        @click="go(match.to)"
      >
        <span class="grow">{{ match.label }}</span>
        <span class="muted small">{{ match.note }}</span>
      </li>
    </ul>
    <p v-if="matches.length === 0" class="muted">Nothing has that name.</p>
  </FormDialog>
</template>

<style scoped>
.jump {
  margin-top: 12vh;
}
li {
  padding: 6px 10px;
  border-radius: 6px;
  cursor: pointer;
}
li:hover,
[aria-selected='true'] {
  background: var(--accent-soft);
}
</style>
