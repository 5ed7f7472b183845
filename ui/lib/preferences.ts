import { computed, ref, watch, watchEffect, type Ref } from 'vue';

function remembered<T extends string>(key: string, choices: readonly [T, ...T[]]): Ref<T> {
  const stored = localStorage.getItem(`headroom.${key}`);
  const choice = ref(choices.find((known) => known === stored) ?? choices[0]) as Ref<T>;
  watch(choice, (value) => localStorage.setItem(`headroom.${key}`, value));
  return choice;
}

export const zone = remembered('zone', ['local', 'utc']);
export const theme = remembered('theme', ['system', 'light', 'dark']);

const darkSystem = matchMedia('(prefers-color-scheme: dark)');
const systemIsDark = ref(darkSystem.matches);
darkSystem.addEventListener('change', ({ matches }) => (systemIsDark.value = matches));

export const isDark = computed(() => (theme.value === 'system' ? systemIsDark.value : theme.value === 'dark'));
watchEffect(() => (document.documentElement.dataset.theme = theme.value), { flush: 'sync' });
