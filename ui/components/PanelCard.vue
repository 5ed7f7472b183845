<script setup lang="ts">
/** `flush` is for tables and lists, which run to the card's edges and scroll sideways if they must. */
defineProps<{ title: string; about?: string; flush?: boolean }>();
</script>

<template>
  <section class="surface" :class="{ flush }">
    <header class="row">
      <h2>{{ title }}</h2>
      <span v-if="about" class="muted small">{{ about }}</span>
      <div v-if="$slots.tools" class="row push"><slot name="tools" /></div>
    </header>
    <div v-if="flush" class="body" tabindex="0" role="group" :aria-label="title"><slot /></div>
    <div v-else class="body stack"><slot /></div>
    <slot name="footer" />
  </section>
</template>

<style scoped>
header {
  min-height: 46px;
  padding: 8px 16px;
}
.body {
  gap: 12px;
  padding: 0 16px 16px;
}
.flush > .body {
  position: relative;
  padding: 0;
  overflow-x: auto;
  border-top: 1px solid var(--line);
  border-radius: 0 0 var(--radius) var(--radius);
}
</style>
