<script setup lang="ts">
import { computed, ref } from 'vue';
import type { PlanView } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import DurationSelect from '../../components/DurationSelect.vue';
import FormDialog from '../../components/FormDialog.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import { path, post, session } from '../../lib/api.js';
import { now } from '../../lib/clock.js';
import { may } from '../../lib/session.js';
import { timeLeft } from '../../lib/time.js';

const props = defineProps<{ plan: PlanView }>();
const asking = ref<'approve' | 'reject' | 'cancel'>();
const comment = ref('');
const quiet = ref('1h');
const keep = ref(false);

const isWaiting = computed(() => props.plan.state === 'awaiting-approval');
const mayDecide = computed(() => props.plan.approval.roles.some(may));
const hasApproved = computed(() => props.plan.approvals.some(({ by }) => by === session.value?.actor?.name));
const stillNeeded = computed(() => props.plan.approval.count - props.plan.approvals.length);
const isEarly = computed(() => Date.parse(props.plan.notBefore) > now.value);

const dialogs = {
  approve: { title: 'Approve this plan?', confirm: 'Approve the plan', done: 'Approved.' },
  reject: { title: 'Reject this plan?', confirm: 'Reject the plan', done: 'Rejected.' },
  cancel: { title: 'Cancel this plan?', confirm: 'Cancel the plan', done: 'Cancelled.' },
};

function decide(): Promise<unknown> {
  const { id, digest } = props.plan;
  const terms = {
    approve: { digest },
    reject: { digest, quiet: quiet.value },
    cancel: { quiet: quiet.value, keep: keep.value },
  };
  return post(path`/plans/${id}/${asking.value!}`, { ...terms[asking.value!], comment: comment.value || undefined });
}
</script>

<template>
  <section
    v-if="isWaiting || plan.state === 'running'"
    class="decision surface row"
    :data-tone="isWaiting ? 'warn' : 'info'"
    aria-label="Decision"
  >
    <div v-if="isWaiting" class="terms">
      <strong
        >{{ plan.approval.onTimeout === 'approve' ? 'Approves itself' : 'Expires' }} in
        {{ timeLeft(plan.approval.expiresAt, now) }}</strong
      >
      <p class="muted small">
        {{ hasApproved ? 'You have approved it. ' : '' }}It needs
        {{ stillNeeded === 1 ? 'one approval' : `${stillNeeded} approvals` }} from the
        {{ plan.approval.roles.join(' or ') }} role{{ mayDecide ? '' : ', which you do not have' }}.
      </p>
    </div>
    <div v-else class="terms" role="status">
      <strong v-if="plan.stop">Stopping: {{ plan.stop.reason }}</strong>
      <strong v-else-if="!plan.startedAt && isEarly">Approved, and starts <TimeStamp :time="plan.notBefore" /></strong>
      <strong v-else>Running step {{ Math.min(plan.step + 1, plan.steps.length) }} of {{ plan.steps.length }}</strong>
    </div>
    <div class="row buttons">
      <template v-if="isWaiting && mayDecide">
        <button class="button danger" @click="asking = 'reject'">Reject</button>
        <button class="button primary" :disabled="hasApproved" @click="asking = 'approve'">
          <AppIcon name="check" />Approve
        </button>
      </template>
      <button v-else-if="!plan.stop && (mayDecide || may('operator'))" class="button danger" @click="asking = 'cancel'">
        Cancel
      </button>
    </div>
  </section>
  <FormDialog v-if="asking" v-bind="dialogs[asking]" :action="decide" @close="asking = undefined">
    <p>{{ plan.summary }}</p>
    <p v-if="asking === 'approve'" class="muted">
      <template v-if="stillNeeded > 1">It runs once {{ stillNeeded - 1 }} more have approved.</template>
      <template v-else-if="isEarly">It runs <TimeStamp :time="plan.notBefore" />.</template>
      <template v-else>It runs at once.</template>
      The guards are checked again before each step.
    </p>
    <DurationSelect
      v-else
      v-model="quiet"
      label="Do not propose it again for"
      :choices="['1m', '15m', '1h', '4h', '1d', '7d']"
    />
    <label v-if="asking === 'cancel' && plan.startedAt" class="row"
      ><input v-model="keep" type="checkbox" />Keep what is done; otherwise it is undone</label
    >
    <label class="field">Comment, for the audit trail (optional) <input v-model="comment" maxlength="2000" /></label>
  </FormDialog>
</template>

<style scoped>
.decision {
  padding: 12px 16px;
  border-color: color-mix(in srgb, var(--tone) 35%, transparent);
  background: var(--tone-soft);
}
.terms {
  flex: 1 1 260px;
  font-variant-numeric: tabular-nums;
}
.button {
  min-width: 110px;
}
/* On a phone the decision stays under the thumb while the plan is read. */
@media (width < 720px) {
  .decision {
    position: sticky;
    z-index: 3;
    bottom: 8px;
    order: 1;
    box-shadow: var(--shadow);
  }
  .buttons,
  .button {
    flex: 1 1 auto;
  }
  .button {
    height: 44px;
  }
}
</style>
