<script setup lang="ts">
import { setDiagnostics } from '@codemirror/lint';
import { Compartment, EditorState, Prec, type Extension } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { onBeforeUnmount, onMounted, useTemplateRef, watch } from 'vue';
import './editor.css';
import { diagnosticOf, editing, lineAt, type Fault } from './extensions.js';

const props = defineProps<{
  label: string;
  language: Extension;
  faults?: readonly Fault[];
  readonly?: boolean;
  line?: number;
}>();
const emit = defineEmits<{ submit: [] }>();
const text = defineModel<string>({ required: true });

const host = useTemplateRef('host');
const settings = new Compartment();
const currentSettings = (): Extension => [props.language, EditorState.readOnly.of(props.readonly)];
const submit = (): boolean => (emit('submit'), true);
let view: EditorView;

function goTo(line: number): void {
  const anchor = lineAt(view.state.doc, line).from;
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
  view.focus();
}

function showFaults(): void {
  view.dispatch(
    setDiagnostics(
      view.state,
      (props.faults ?? []).map((fault) => diagnosticOf(view.state.doc, fault)),
    ),
  );
}

onMounted(() => {
  view = new EditorView({
    parent: host.value!,
    doc: text.value,
    extensions: [
      editing(props.label),
      settings.of(currentSettings()),
      Prec.high(keymap.of(['Mod-Enter', 'Mod-s'].map((key) => ({ key, run: submit })))),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && (text.value = state.doc.toString())),
    ],
  });
  showFaults();
  if (props.line) goTo(props.line);
});
onBeforeUnmount(() => view.destroy());

watch(text, (insert) => {
  if (insert !== view.state.doc.toString()) view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
});
watch([() => props.language, () => props.readonly], () =>
  view.dispatch({ effects: settings.reconfigure(currentSettings()) }),
);
watch(() => props.faults, showFaults);
defineExpose({ goTo });
</script>

<template>
  <div ref="host" class="code" />
</template>
