<script setup lang="ts">
import { ref, watch } from 'vue';
import type { Page, ServerRow } from '../../../app/api/types.js';
import { withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { MINUTE } from '../../lib/time.js';

const props = defineProps<{ service: string }>();
const server = defineModel<string>({ required: true });
const typed = ref(server.value);
watch(server, (name) => (typed.value = name));
const isInUse = ref(false);

const matches = useLive<Page<ServerRow>>(
  () =>
    isInUse.value
      ? withQuery('/cms/servers', {
          service: props.service,
          search: typed.value === server.value ? '' : typed.value,
          limit: 50,
        })
      : undefined,
  MINUTE,
);
</script>

<template>
  <div class="row picker">
    <input
      v-model.trim="typed"
      list="servers"
      aria-label="Server"
      placeholder="All servers, or pick one"
      @focus="isInUse = true"
      @change="server = typed"
    />
    <datalist id="servers"><option v-for="{ name } in matches.data?.items" :key="name" :value="name" /></datalist>
    <button v-if="server" class="button" @click="server = ''">Show all servers</button>
  </div>
</template>

<style scoped>
.picker {
  min-width: 220px !important;
}
</style>
