<script setup lang="ts">
/** `unlimited` names the choice of no end, whose value is empty. */
const { choices = ['30m', '1h', '4h', '12h', '1d', '7d'] } = defineProps<{
  label: string;
  choices?: readonly string[];
  unlimited?: string;
}>();
const chosen = defineModel<string>({ required: true });

const units: Record<string, string> = { m: 'minute', h: 'hour', d: 'day' };
const spelled = (choice: string): string =>
  new Intl.NumberFormat('en', { style: 'unit', unit: units[choice.at(-1)!], unitDisplay: 'long' }).format(
    parseInt(choice),
  );
</script>

<template>
  <label class="field">
    {{ label }}
    <select v-model="chosen">
      <option v-for="choice in choices" :key="choice" :value="choice">{{ spelled(choice) }}</option>
      <option v-if="unlimited" value="">{{ unlimited }}</option>
    </select>
  </label>
</template>
