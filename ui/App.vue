<script setup lang="ts">
import NoticeBar from './components/NoticeBar.vue';
import { toasts } from './lib/action.js';
import { session } from './lib/api.js';
import AppShell from './shell/AppShell.vue';
import SignIn from './shell/SignIn.vue';

defineProps<{ startError?: string }>();
</script>

<template>
  <AppShell v-if="session?.actor" />
  <SignIn v-else :start-error="startError" />
  <div class="toasts stack tight" aria-live="polite">
    <NoticeBar v-for="(toast, index) in toasts" :key="index" :tone="toast.tone">{{ toast.text }}</NoticeBar>
  </div>
</template>

<style scoped>
.toasts {
  position: fixed;
  z-index: 8;
  right: 16px;
  bottom: 16px;
  max-width: min(440px, 100vw - 32px);
  pointer-events: none;
}
.toasts > * {
  box-shadow: var(--shadow);
}
</style>
