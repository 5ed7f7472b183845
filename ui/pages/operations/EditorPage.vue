<script setup lang="ts">
import { computed, ref } from 'vue';
import type { SiteFile, SiteOutline } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import EmptyState from '../../components/EmptyState.vue';
import FormDialog from '../../components/FormDialog.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { get, withQuery } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { may } from '../../lib/session.js';
import { MINUTE } from '../../lib/time.js';
import { useParameter } from '../../lib/url-state.js';
import FileEditor from './FileEditor.vue';
import OperationsHeader from './OperationsHeader.vue';

const outline = useLive<SiteOutline>(may('operator') ? '/site' : undefined, MINUTE);
const chosen = useParameter('file');
const line = useParameter('line');
const files = computed(() => outline.data?.files ?? []);
const file = computed(
  () =>
    chosen.value ||
    (files.value.find((name) => /operations.*ya?ml$/i.test(name)) ?? files.value.find((name) => /ya?ml$/i.test(name))),
);
const latest = useLive<SiteFile>(() =>
  may('operator') && file.value ? withQuery('/site/file', { file: file.value }) : undefined,
);
const newName = ref<string>();

async function create(): Promise<void> {
  chosen.value = (await get<SiteFile>(withQuery('/site/file', { file: newName.value }))).file;
}
</script>

<template>
  <OperationsHeader />
  <EmptyState v-if="!may('operator')" class="surface" title="The site’s files need the operator role" icon="key">
    They can hold addresses that work as passwords. Ask an admin for a token with that role.
  </EmptyState>
  <WhenLoaded v-else v-slot="{ data: site }" :live="outline">
    <div class="row">
      <select :value="file" aria-label="File" @change="chosen = ($event.target as HTMLSelectElement).value">
        <option v-for="name in new Set([...files, file])" :key="name">{{ name }}</option>
      </select>
      <button class="button" @click="newName = ''"><AppIcon name="plus" />New file</button>
    </div>
    <WhenLoaded v-slot="{ data }" :live="latest">
      <FileEditor :key="data.file" :latest="data" :outline="site" :line="Number(line) || undefined" />
    </WhenLoaded>
  </WhenLoaded>
  <FormDialog
    v-if="newName !== undefined"
    title="New file"
    confirm="Start editing"
    :action="create"
    @close="newName = undefined"
  >
    <label class="field">Name <input v-model.trim="newName" required placeholder="night-stop.yaml" /></label>
    <p class="muted small">
      Every <code>.yaml</code> and <code>.cql</code> file in the site’s folder is part of the site.
    </p>
  </FormDialog>
</template>
