<script setup lang="ts">
import type { IncidentView } from '../../../app/api/types.js';
import { planLink } from '../../lib/links.js';

defineProps<{ incident: IncidentView }>();
</script>

<template>
  <span v-if="incident.plan"
    >What helped then: <RouterLink :to="planLink(incident.plan)">{{ incident.operation }}</RouterLink></span
  >
  <span v-else class="muted">No plan is known to have helped.</span>
</template>
