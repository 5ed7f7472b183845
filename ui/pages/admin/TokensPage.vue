<script setup lang="ts">
import { ref } from 'vue';
import type { NewTokenView, Page, Role, TokenView } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import DurationSelect from '../../components/DurationSelect.vue';
import FormDialog from '../../components/FormDialog.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, post, request } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { words } from '../../lib/quantities.js';
import { needs } from '../../lib/session.js';

const roles: Record<Role, string> = {
  viewer: 'sees everything, changes nothing',
  operator: 'runs operations, freezes and silences',
  approver: 'approves and rejects plans',
  admin: 'does all that, edits the site and makes tokens',
  ingest: 'only sends data',
  subscriber: 'only reads the queries published to its name',
};

const tokens = useLive<Page<TokenView>>('/tokens', 10_000);
const wanted = ref<{ name: string; roles: Role[]; expires_in: string }>();
const made = ref<NewTokenView>();
const revoking = ref<string>();

async function create(): Promise<void> {
  if (wanted.value!.roles.length === 0) throw new Error('Choose at least one role.');
  made.value = await post<NewTokenView>('/tokens', {
    ...wanted.value,
    expires_in: wanted.value!.expires_in || undefined,
  });
}
const revoke = (): Promise<void> => request('DELETE', path`/tokens/${revoking.value!}`);
</script>

<template>
  <PageHeader title="Tokens" about="For people, agents and scripts. The audit trail knows each by its name.">
    <button
      class="button primary"
      v-bind="needs('admin')"
      @click="wanted = { name: '', roles: ['viewer'], expires_in: '90d' }"
    >
      <AppIcon name="plus" />New token
    </button>
  </PageHeader>
  <NoticeBar v-if="made" tone="good">
    <div class="stack tight">
      <p>
        <strong>Copy the token of {{ made.name }} now.</strong> It is not shown again.
      </p>
      <input
        :value="made.token"
        readonly
        aria-label="The new token"
        @focus="($event.target as HTMLInputElement).select()"
      />
    </div>
    <template #action><button class="button compact" @click="made = undefined">Done</button></template>
  </NoticeBar>
  <PanelCard title="All tokens" flush>
    <WhenLoaded v-slot="{ data }" :live="tokens">
      <table>
        <thead>
          <tr>
            <th>Name</th>
            <th>Roles</th>
            <th>State</th>
            <th class="wide-only">Made</th>
            <th class="wide-only">Expires</th>
            <th><span class="unseen">Actions</span></th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="token in data.items" :key="token.name">
            <td class="name">{{ token.name }}</td>
            <td>{{ token.roles.join(', ') }}</td>
            <td>
              <span class="badge" :data-tone="token.state === 'active' ? 'good' : 'plain'">{{
                words(token.state)
              }}</span>
            </td>
            <td class="wide-only"><TimeStamp :time="token.created" /></td>
            <td class="wide-only">
              <TimeStamp v-if="token.expires" :time="token.expires" /><template v-else>Never</template>
            </td>
            <td class="number">
              <button v-if="token.state === 'active'" class="button compact danger" @click="revoking = token.name">
                Revoke…
              </button>
            </td>
          </tr>
        </tbody>
      </table>
    </WhenLoaded>
  </PanelCard>
  <FormDialog v-if="wanted" title="New token" confirm="Make the token" :action="create" @close="wanted = undefined">
    <label class="field">Name <input v-model.trim="wanted.name" required maxlength="64" /></label>
    <div class="stack tight" role="group" aria-label="Roles">
      <label v-for="(meaning, role) in roles" :key="role" class="row">
        <input v-model="wanted.roles" type="checkbox" :value="role" />
        <span class="grow"
          ><strong>{{ words(role) }}</strong> <span class="muted">{{ meaning }}</span></span
        >
      </label>
    </div>
    <DurationSelect
      v-model="wanted.expires_in"
      label="Expires after"
      :choices="['1d', '7d', '30d', '90d', '365d']"
      unlimited="Never"
    />
  </FormDialog>
  <FormDialog
    v-if="revoking"
    :title="`Revoke ${revoking}?`"
    confirm="Revoke"
    done="Revoked."
    :action="revoke"
    @close="revoking = undefined"
  >
    <p>Whatever uses this token stops working, and its sessions end. This cannot be undone.</p>
  </FormDialog>
</template>
