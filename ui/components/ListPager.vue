<script setup lang="ts">
import { useParameter } from '../lib/url-state.js';
import AppIcon from './AppIcon.vue';

defineProps<{ next?: string | null }>();
const after = useParameter('after');
</script>

<template>
  <nav v-if="after || next" class="row" aria-label="Pages">
    <button class="button compact" :disabled="!after" @click="after = ''">First page</button>
    <RouterLink v-if="next" class="button compact" :to="{ query: { ...$route.query, after: next } }">
      Next page<AppIcon name="right" />
    </RouterLink>
  </nav>
</template>

<style scoped>
nav {
  justify-content: end;
  padding: 10px 16px;
  border-top: 1px solid var(--line);
}
</style>
