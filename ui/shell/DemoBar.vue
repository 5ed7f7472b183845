<script setup lang="ts">
import { computed } from 'vue';
import type { DemoView } from '../../app/api/types.js';
import { useAction } from '../lib/action.js';
import { path, post } from '../lib/api.js';
import { useLive } from '../lib/live.js';
import { number } from '../lib/quantities.js';

const demo = useLive<DemoView>('/demo', 2000);
const action = useAction();
const current = computed(() => demo.data?.scenes.find(({ name }) => name === demo.data?.current));
</script>

<template>
  <section class="demo row" aria-label="Demo">
    <p class="story small">
      <strong>Demo.</strong> {{ current?.expect ?? 'Real processes behind a balancer, under real load.' }}
    </p>
    <p v-if="demo.data" class="small muted wide-only">
      {{ number(demo.data.sent) }} requests, {{ number(demo.data.failed) }} failed
    </p>
    <div class="row">
      <button
        v-for="{ name, title, expect } in demo.data?.scenes"
        :key="name"
        class="button compact"
        :class="{ primary: name === current?.name }"
        :aria-pressed="name === current?.name"
        :title="expect"
        @click="action.run(() => post(path`/demo/scenes/${name}`))"
      >
        {{ title }}
      </button>
    </div>
  </section>
</template>

<style scoped>
.demo {
  min-height: 45px;
  padding: 8px 28px;
  border-bottom: 1px solid var(--line);
  background: var(--accent-soft);
}
.story {
  flex: 1 1 300px;
}
@media (width < 900px) {
  .demo {
    padding-inline: 12px;
  }
}
</style>
