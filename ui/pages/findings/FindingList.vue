<script setup lang="ts">
import type { FindingView } from '../../../app/api/types.js';
import TimeStamp from '../../components/TimeStamp.vue';
import { findingLink, serviceLink } from '../../lib/links.js';
import { words } from '../../lib/quantities.js';
import { causes, findingTones } from '../../lib/tones.js';
import FindingActions from './FindingActions.vue';
import FindingMarks from './FindingMarks.vue';
import { wordingOf } from './wording.js';

defineProps<{ findings: readonly FindingView[]; actions?: boolean }>();
</script>

<template>
  <ul class="rows">
    <li v-for="finding in findings" :key="finding.id" class="row">
      <div class="entry">
        <RouterLink class="headline clamped" :to="findingLink(finding.id)">{{ wordingOf(finding).first }}</RouterLink>
        <p v-if="actions && wordingOf(finding).rest" class="muted small clamped">
          {{ wordingOf(finding).rest }}
        </p>
        <div class="row muted small">
          <span class="badge" :data-tone="finding.closed ? 'plain' : findingTones[finding.kind]">{{
            words(finding.kind)
          }}</span>
          <RouterLink v-if="finding.service" class="name" :to="serviceLink(finding.service, finding.server)">
            {{ finding.service }}{{ finding.server ? ` / ${finding.server}` : '' }}
          </RouterLink>
          <span v-else-if="finding.source" class="name">{{ finding.source }}</span>
          <span v-if="finding.cause">Cause: {{ causes[finding.cause].label.toLowerCase() }}</span>
          <span>Opened <TimeStamp :time="finding.opened" /></span>
          <FindingMarks :finding="finding" />
        </div>
      </div>
      <FindingActions v-if="actions" :finding="finding" compact />
    </li>
  </ul>
</template>
