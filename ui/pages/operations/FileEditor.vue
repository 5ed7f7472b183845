<script setup lang="ts">
import { computed, nextTick, ref, useTemplateRef } from 'vue';
import type { SiteFile, SiteOutline } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import FormDialog from '../../components/FormDialog.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PanelCard from '../../components/PanelCard.vue';
import CodeEditor from '../../editor/CodeEditor.vue';
import DiffView from '../../editor/DiffView.vue';
import { cqlSupport, yamlSupport } from '../../editor/languages.js';
import { download } from '../../lib/action.js';
import { fileLink } from '../../lib/links.js';
import { count } from '../../lib/quantities.js';
import { may } from '../../lib/session.js';
import { addStarter } from './add-starter.js';
import { useDraft } from './draft.js';

const props = defineProps<{ latest: SiteFile; outline: SiteOutline; line?: number }>();
const { file } = props.latest;
const isYaml = /\.ya?ml$/i.test(file);
const language = isYaml
  ? yamlSupport(props.outline.schema, props.outline.names)
  : /\.cql$/i.test(file)
    ? cqlSupport()
    : [];

const draft = useDraft(() => props.latest);
const editor = useTemplateRef('editor');
const isReviewing = ref(false);
const reason = ref('');
const faults = computed(() => draft.review?.faults ?? []);
const ownFaults = computed(() => faults.value.filter((fault) => fault.file === file));
const cannotSave = computed(() => props.latest.readOnly ?? (may('admin') ? undefined : 'Saving needs the admin role.'));

async function review(): Promise<void> {
  if (!draft.isChanged) return;
  await draft.check();
  isReviewing.value = draft.review !== undefined;
}

async function start(yaml: string): Promise<void> {
  const added = addStarter(draft.text, yaml);
  draft.text = added.text;
  await nextTick();
  editor.value?.goTo(added.line);
}
</script>

<template>
  <NoticeBar v-if="draft.isOvertaken" tone="warn">
    <div class="stack tight">
      <p>
        <strong>Someone has changed {{ file }} since you began.</strong> Your text is still here, and will not be saved
        over theirs.
      </p>
      <div class="row">
        <button class="button compact" @click="(draft.rebase(true), review())">Compare mine with theirs</button>
        <button class="button compact" @click="draft.rebase(false)">Discard mine</button>
      </div>
    </div>
  </NoticeBar>
  <div class="with-aside">
    <PanelCard
      :title="file"
      :about="draft.isChanged ? 'Not saved' : latest.exists ? undefined : 'A new file'"
      class="editor"
      flush
    >
      <template #tools>
        <button class="button compact" :disabled="!draft.isChanged" @click="draft.rebase(false)">Discard</button>
        <button class="button compact primary" :disabled="!draft.isChanged" @click="review">Review changes…</button>
      </template>
      <CodeEditor
        ref="editor"
        v-model="draft.text"
        :label="file"
        :language="language"
        :faults="ownFaults"
        :line="line"
        @submit="review"
      />
    </PanelCard>
    <div class="stack">
      <PanelCard
        title="Check"
        :about="faults.length > 0 ? count(faults.length, 'fault') : undefined"
        aria-live="polite"
      >
        <NoticeBar v-if="draft.error" tone="bad">{{ draft.error }}</NoticeBar>
        <p v-else-if="!draft.review" class="muted">Checking…</p>
        <p v-else-if="faults.length === 0" class="row toned" data-tone="good">
          <AppIcon name="check" />The site loads with this text.
        </p>
        <p v-for="(fault, index) in faults.slice(0, 8)" :key="index">
          <a v-if="fault.file === file" href="" @click.prevent="editor?.goTo(fault.line)">Line {{ fault.line }}</a>
          <RouterLink v-else :to="fileLink(fault.file, fault.line)">{{ fault.file }}:{{ fault.line }}</RouterLink
          >: {{ fault.message }}
        </p>
        <p class="muted small"><kbd>Ctrl</kbd> <kbd>Space</kbd> completes keys and values.</p>
      </PanelCard>
      <PanelCard v-if="isYaml" title="Add an operation" flush>
        <button v-for="starter in outline.starters" :key="starter.pattern" class="starter" @click="start(starter.yaml)">
          <strong>{{ starter.title }}</strong>
          <span class="muted small">{{ starter.description }}</span>
        </button>
      </PanelCard>
    </div>
  </div>
  <FormDialog
    v-if="isReviewing && draft.review"
    :title="`Changes to ${file}`"
    :confirm="cannotSave || faults.length > 0 ? undefined : 'Save and apply'"
    :action="() => draft.save(reason)"
    done="Saved. Headroom is running the new site."
    wide
    @close="isReviewing = false"
  >
    <DiffView :diff="draft.review.diff" />
    <NoticeBar v-if="faults.length > 0" tone="bad"
      >The site would have {{ count(faults.length, 'fault') }}, so this cannot be saved yet.</NoticeBar
    >
    <NoticeBar v-else-if="cannotSave"
      >{{ cannotSave }} Download the diff, and apply it with <code>patch -p1</code> where the site is kept.</NoticeBar
    >
    <label v-else class="field">Reason, for the audit trail <input v-model="reason" maxlength="2000" /></label>
    <template #buttons>
      <button type="button" class="button" @click="download(`${file.split('/').at(-1)}.diff`, draft.review.diff)">
        <AppIcon name="download" />Download the diff
      </button>
    </template>
  </FormDialog>
</template>

<style scoped>
.editor {
  --editor-height: max(360px, 100dvh - 340px);
}
.starter {
  display: grid;
  width: 100%;
  padding: 10px 16px;
  border: 0;
  background: none;
  text-align: left;
  cursor: pointer;
  outline-offset: -2px;
}
.starter + .starter {
  border-top: 1px solid var(--line);
}
.starter:hover {
  background: var(--sunken);
}
</style>
