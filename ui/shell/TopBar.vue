<script setup lang="ts">
import { ref } from 'vue';
import AppIcon from '../components/AppIcon.vue';
import { isWorking, staleSince } from '../lib/live.js';
import { isDark, theme, zone } from '../lib/preferences.js';
import JumpDialog from './JumpDialog.vue';
import { useShortcuts } from './shortcuts.js';

defineEmits<{ menu: [] }>();
const isSearching = ref(false);
useShortcuts(() => (isSearching.value = true));
</script>

<template>
  <header class="top">
    <button class="button quiet menu" aria-label="Menu" @click="$emit('menu')">
      <AppIcon name="menu" :size="20" />
    </button>
    <button class="button quiet" aria-label="Go to a page, service or server" @click="isSearching = true">
      <AppIcon name="search" /><span class="wide-only">Go to… <kbd>/</kbd></span>
    </button>
    <span class="pulse push small muted" :data-tone="staleSince ? 'warn' : 'good'">{{
      staleSince ? 'Stale' : 'Live'
    }}</span>
    <button
      class="button quiet compact"
      title="Switch between local time and UTC"
      @click="zone = zone === 'utc' ? 'local' : 'utc'"
    >
      <AppIcon name="clock" />{{ zone === 'utc' ? 'UTC' : 'Local' }}
    </button>
    <button
      class="button quiet compact"
      :title="isDark ? 'Use the light theme' : 'Use the dark theme'"
      @click="theme = isDark ? 'light' : 'dark'"
    >
      <AppIcon :name="isDark ? 'sun' : 'moon'" />
    </button>
    <i v-if="isWorking" class="working" aria-busy="true" />
    <JumpDialog v-if="isSearching" @close="isSearching = false" />
  </header>
</template>

<style scoped>
.top {
  position: sticky;
  z-index: 4;
  top: 0;
  display: flex;
  gap: 2px;
  align-items: center;
  height: 52px;
  padding: 0 16px;
  border-bottom: 1px solid var(--line);
  background: var(--surface);
}
.pulse {
  display: flex;
  gap: 7px;
  align-items: center;
  padding-right: 10px;
  font-weight: 500;
}
.pulse::before {
  width: 7px;
  height: 7px;
  border-radius: 50%;
  background: var(--tone);
  box-shadow: 0 0 0 3px var(--tone-soft);
  content: '';
}
.working {
  position: absolute;
  bottom: -1px;
  left: 0;
  width: 0;
  height: 2px;
  background: var(--accent);
  animation: work 8s 0.6s cubic-bezier(0.1, 0.9, 0.2, 1) forwards;
}
@keyframes work {
  to {
    width: 95%;
  }
}
.menu {
  display: none;
}
@media (width < 900px) {
  .top {
    padding: 0 4px;
  }
  .menu {
    display: inline-flex;
  }
}
</style>
