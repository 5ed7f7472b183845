<script setup lang="ts">
/** The views of one section, by path. */
defineProps<{ label: string; tabs: Readonly<Record<string, string>> }>();
</script>

<template>
  <nav :aria-label="label">
    <RouterLink v-for="(text, to) in tabs" :key="to" :to="to">{{ text }}</RouterLink>
  </nav>
</template>

<style scoped>
nav {
  display: flex;
  gap: 22px;
  overflow-x: auto;
  box-shadow: inset 0 -1px var(--line);
}
a {
  padding: 6px 1px 9px;
  color: var(--muted);
  font-weight: 500;
  white-space: nowrap;
  outline-offset: -2px;
}
a:hover {
  color: var(--text);
  text-decoration: none;
}
[aria-current='page'] {
  box-shadow: inset 0 -2px var(--accent);
  color: var(--text);
}
</style>
