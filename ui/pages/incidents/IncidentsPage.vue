<script setup lang="ts">
import type { IncidentView, Page } from '../../../app/api/types.js';
import EmptyState from '../../components/EmptyState.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import TimeStamp from '../../components/TimeStamp.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { incidentLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import IncidentRemedy from './IncidentRemedy.vue';
import MarkButton from './MarkButton.vue';

const incidents = useLive<Page<IncidentView>>('/incidents');
</script>

<template>
  <PageHeader title="Past incidents" about="Each server’s last minutes are held against the lead-ups to these.">
    <MarkButton />
  </PageHeader>
  <PanelCard title="Marked" about="Latest first" flush>
    <WhenLoaded v-slot="{ data }" :live="incidents">
      <EmptyState v-if="data.items.length === 0" title="No incident is marked" icon="history">
        Mark one here or on its finding, and Headroom tells you when it sees the like again.
      </EmptyState>
      <ul v-else class="rows">
        <li v-for="incident in data.items" :key="incident.id" class="row">
          <div class="entry">
            <RouterLink class="headline" :to="incidentLink(incident.id)">{{ incident.title }}</RouterLink>
            <div class="row muted small">
              <span>{{ incident.server }} of {{ incident.service }}</span>
              <TimeStamp :time="incident.time" />
              <IncidentRemedy :incident="incident" />
            </div>
          </div>
        </li>
      </ul>
    </WhenLoaded>
  </PanelCard>
</template>
