<script setup lang="ts">
import type { PlanListing } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import { planLink } from '../../lib/links.js';
import { some, words } from '../../lib/quantities.js';
import { causes, planTones } from '../../lib/tones.js';

defineProps<{ plans: readonly PlanListing[] }>();

function gistOf({ cause, impact }: PlanListing): string {
  const [only] = impact.length === 1 ? impact : [];
  const serving =
    only &&
    only.before.serving !== only.after.serving &&
    `From ${only.before.serving} serving to ${only.after.serving}.`;
  return [cause && `Cause: ${causes[cause].label.toLowerCase()}.`, serving].filter(Boolean).join(' ');
}
</script>

<template>
  <ul class="rows">
    <li v-for="plan in plans" :key="plan.id" class="row">
      <div class="entry">
        <RouterLink class="headline clamped" :to="planLink(plan.id)">{{ plan.summary }}</RouterLink>
        <p v-if="plan.state === 'awaiting-approval' && gistOf(plan)" class="muted small">{{ gistOf(plan) }}</p>
        <div class="row muted small">
          <span class="badge" :data-tone="planTones[plan.state]">{{ words(plan.state) }}</span>
          <span v-if="plan.services.length > 0" class="name">{{ some(plan.services, 3) }}</span>
          <span>{{ plan.operation }}</span>
          <span v-if="plan.state === 'awaiting-approval'"
            >{{ plan.approval.onTimeout === 'approve' ? 'Approves itself' : 'Expires' }}
            <TimeStamp :time="plan.approval.expiresAt"
          /></span>
          <span v-else>Made <TimeStamp :time="plan.createdAt" /></span>
        </div>
      </div>
      <RouterLink v-if="plan.state === 'awaiting-approval'" class="button primary" :to="planLink(plan.id)"
        >Review<AppIcon name="arrow"
      /></RouterLink>
    </li>
  </ul>
</template>
