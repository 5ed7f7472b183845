<script setup lang="ts">
import { EditorView } from '@codemirror/view';
import { computed } from 'vue';
import CodeEditor from '../../editor/CodeEditor.vue';
import { cqlSupport } from '../../editor/languages.js';

/** `sources` holds the columns to complete, by stream. */
const props = defineProps<{ label: string; sources?: Readonly<Record<string, readonly string[]>> }>();
const text = defineModel<string>({ required: true });

// Each answer brings the same sources anew, and setting the language again would close the list of completions.
const known = computed(() => JSON.stringify(props.sources ?? {}));
const language = computed(() => [cqlSupport(JSON.parse(known.value)), EditorView.lineWrapping]);
</script>

<template>
  <CodeEditor v-model="text" :label="label" :language="language" />
</template>
