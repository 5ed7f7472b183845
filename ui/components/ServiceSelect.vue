<script setup lang="ts">
import type { Page, ServiceEntry } from '../../app/api/types.js';
import { useLive } from '../lib/live.js';
import { MINUTE } from '../lib/time.js';

/** Choosing none means all of them, unless one is required. */
defineProps<{ required?: boolean }>();
const service = defineModel<string>({ required: true });
const services = useLive<Page<ServiceEntry>>('/cms/services', MINUTE);
</script>

<template>
  <select v-model="service" aria-label="Service" :required="required">
    <option value="" :disabled="required">{{ required ? 'Choose…' : 'All services' }}</option>
    <option v-for="{ name } in services.data?.items" :key="name">{{ name }}</option>
  </select>
</template>
