<script setup lang="ts">
import { onMounted, ref, useId, useTemplateRef } from 'vue';
import { announce } from '../lib/action.js';
import { messageOf } from '../lib/api.js';
import { refreshAll } from '../lib/live.js';
import AppIcon from './AppIcon.vue';
import NoticeBar from './NoticeBar.vue';

/** Open while it is mounted. A refusal is shown in the dialog, and what was typed is kept. */
const props = defineProps<{
  title: string;
  confirm?: string;
  action?: () => Promise<unknown>;
  done?: string;
  wide?: boolean;
}>();
const emit = defineEmits<{ close: [] }>();

const dialog = useTemplateRef('dialog');
const titleId = useId();
const busy = ref(false);
const error = ref<string>();
onMounted(() => {
  dialog.value?.showModal();
  (dialog.value?.querySelector<HTMLElement>('input, select') ?? dialog.value)?.focus();
});

async function submit(): Promise<void> {
  if (!props.action) return;
  busy.value = true;
  try {
    await props.action();
    if (props.done) announce(props.done);
    dialog.value?.close();
  } catch (failure) {
    error.value = messageOf(failure);
  }
  busy.value = false;
  await refreshAll();
}
</script>

<template>
  <dialog
    ref="dialog"
    class="surface"
    tabindex="-1"
    :class="{ wide }"
    :aria-labelledby="titleId"
    @close="emit('close')"
  >
    <form class="stack" @submit.prevent="submit">
      <div class="row">
        <h2 :id="titleId" class="grow">{{ title }}</h2>
        <button type="button" class="button quiet compact" aria-label="Close" @click="dialog?.close()">
          <AppIcon name="close" />
        </button>
      </div>
      <slot />
      <NoticeBar v-if="error" tone="bad">{{ error }}</NoticeBar>
      <div v-if="confirm || $slots.buttons" class="row buttons">
        <slot name="buttons" />
        <button v-if="confirm" class="button primary" :disabled="busy">{{ confirm }}</button>
      </div>
    </form>
  </dialog>
</template>

<style scoped>
dialog {
  width: 460px;
  max-width: calc(100vw - 24px);
  padding: 18px 20px 20px;
  box-shadow: var(--shadow);
  color: inherit;
  text-align: left;
  white-space: normal;
}
.wide {
  width: 860px;
}
dialog::backdrop {
  background: #0b0d1399;
}
h2 {
  font-size: 16px;
}
.buttons {
  justify-content: end;
}
</style>
