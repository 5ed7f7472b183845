<script setup lang="ts">
import { useTemplateRef, watch } from 'vue';
import { useRoute } from 'vue-router';
import type { Attention } from '../../app/api/types.js';
import NoticeBar from '../components/NoticeBar.vue';
import TimeStamp from '../components/TimeStamp.vue';
import { session } from '../lib/api.js';
import { staleSince, useLive } from '../lib/live.js';
import DemoBar from './DemoBar.vue';
import SideBar from './SideBar.vue';
import TopBar from './TopBar.vue';

const attention = useLive<Attention>('/attention');
const drawer = useTemplateRef('drawer');
const main = useTemplateRef('main');
const route = useRoute();
watch(
  () => route.path,
  () => main.value?.focus({ preventScroll: true }),
);
</script>

<template>
  <div class="shell">
    <button class="button skip" @click="main?.focus()">Skip to the page</button>
    <aside><SideBar :attention="attention.data" /></aside>
    <dialog ref="drawer" aria-label="Menu" @click="drawer?.close()"><SideBar :attention="attention.data" /></dialog>
    <div class="column">
      <TopBar @menu="drawer?.showModal()" />
      <DemoBar v-if="session?.demo" />
      <main ref="main" class="stack" tabindex="-1">
        <NoticeBar v-if="staleSince" tone="warn">
          <strong>This page is not up to date.</strong> It shows what Headroom said <TimeStamp :time="staleSince" />,
          and keeps trying.
        </NoticeBar>
        <NoticeBar v-if="attention.data?.frozen && route.path !== '/controls'" tone="warn">
          <strong>Headroom is frozen</strong> and starts no changes.
          <RouterLink to="/controls">See why, or lift the freeze</RouterLink>.
        </NoticeBar>
        <NoticeBar v-for="(trouble, index) in attention.data?.troubles" :key="index" tone="warn">{{
          trouble
        }}</NoticeBar>
        <RouterView :key="route.path" />
      </main>
    </div>
  </div>
</template>

<style scoped>
aside,
dialog {
  position: fixed;
  inset: 0 auto 0 0;
  width: 224px;
  height: 100%;
  max-height: none;
  margin: 0;
  padding: 0;
  border: 0;
  border-right: 1px solid var(--line);
  background: var(--surface);
  color: inherit;
}
dialog {
  width: 264px;
}
dialog::backdrop {
  background: #0b0d1399;
}
.column {
  margin-left: 224px;
}
main {
  max-width: 1600px;
  margin: 0 auto;
  padding: 22px 28px 48px;
}
.skip {
  position: fixed;
  z-index: 9;
  top: 9px;
  left: 12px;
}
.skip:not(:focus) {
  translate: 0 -60px;
}
@media (width < 900px) {
  aside {
    display: none;
  }
  .column {
    margin: 0;
  }
  main {
    padding: 16px 12px 32px;
  }
}
</style>
