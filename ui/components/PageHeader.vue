<script setup lang="ts">
import { watchEffect } from 'vue';
import AppIcon from './AppIcon.vue';

const props = defineProps<{ title: string; about?: string; parent?: { to: string; label: string } }>();
watchEffect(() => (document.title = `${props.title} · Headroom`));
</script>

<template>
  <header>
    <div class="heading">
      <RouterLink v-if="parent" :to="parent.to" class="parent small muted">
        <AppIcon name="left" :size="14" />{{ parent.label }}
      </RouterLink>
      <div class="row">
        <h1>{{ title }}</h1>
        <slot name="badges" />
      </div>
      <p v-if="about" class="muted">{{ about }}</p>
    </div>
    <div v-if="$slots.default" class="row"><slot /></div>
  </header>
</template>

<style scoped>
header {
  display: flex;
  flex-wrap: wrap;
  gap: 12px 24px;
  align-items: end;
}
.heading {
  display: grid;
  flex: 1 1 280px;
  grid-template-columns: minmax(0, 1fr);
  gap: 4px;
}
.parent {
  display: flex;
  align-items: center;
  justify-self: start;
  margin-left: -4px;
}
</style>
