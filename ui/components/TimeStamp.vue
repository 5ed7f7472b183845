<script setup lang="ts">
import { now } from '../lib/clock.js';
import { fullTimeOf, momentOf, relative } from '../lib/time.js';

defineProps<{ time: string | number; exact?: boolean }>();
</script>

<template>
  <time class="nowrap" :datetime="new Date(time).toISOString()" :title="fullTimeOf(time)">{{
    exact ? momentOf(time) : relative(time, now)
  }}</time>
</template>
