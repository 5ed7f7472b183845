<script setup lang="ts" generic="T extends string">
defineProps<{ label: string; choices: Readonly<Record<T, string>> }>();
const chosen = defineModel<T | undefined>({ required: true });
</script>

<template>
  <div class="choices" role="group" :aria-label="label">
    <button
      v-for="(text, value) in choices"
      :key="value"
      type="button"
      :aria-pressed="value === chosen"
      @click="chosen = value as T"
    >
      {{ text }}
    </button>
  </div>
</template>

<style scoped>
.choices {
  display: inline-flex;
  max-width: 100%;
  padding: 2px;
  overflow-x: auto;
  border: 1px solid var(--line);
  border-radius: 8px;
  background: var(--sunken);
}
button {
  height: 28px;
  padding: 0 10px;
  border: 0;
  border-radius: 6px;
  background: none;
  color: var(--muted);
  font-size: 13px;
  font-weight: 500;
  white-space: nowrap;
  cursor: pointer;
  outline-offset: -2px;
}
button:hover {
  color: var(--text);
}
[aria-pressed='true'] {
  background: light-dark(var(--surface), var(--line-strong));
  box-shadow: 0 1px 2px #0002;
  color: var(--text);
}
</style>
