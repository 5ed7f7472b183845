<script setup lang="ts">
import type { FindingView } from '../../../app/api/types.js';
import TimeStamp from '../../components/TimeStamp.vue';

defineProps<{ finding: FindingView }>();
</script>

<template>
  <span v-if="finding.closed" class="badge" data-tone="good">Closed <TimeStamp :time="finding.closed" /></span>
  <span v-if="finding.acknowledged_by" class="badge">Acknowledged by {{ finding.acknowledged_by }}</span>
  <span v-if="finding.silenced_until" class="badge">Silence ends <TimeStamp :time="finding.silenced_until" /></span>
</template>
