<script setup lang="ts">
import { EditorView } from '@codemirror/view';
import CodeEditor from '../../editor/CodeEditor.vue';
import { cqlSupport } from '../../editor/languages.js';

defineProps<{ text: string }>();
const language = [cqlSupport(), EditorView.lineWrapping];
</script>

<template>
  <CodeEditor class="surface" :model-value="text" label="The query’s CQL" :language="language" readonly />
</template>

<style scoped>
.surface {
  overflow: hidden;
}
</style>
