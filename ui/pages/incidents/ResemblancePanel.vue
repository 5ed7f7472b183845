<script setup lang="ts">
import type { Resemblance } from '../../../app/api/types.js';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path } from '../../lib/api.js';
import { incidentLink } from '../../lib/links.js';
import { useLive } from '../../lib/live.js';
import IncidentRemedy from './IncidentRemedy.vue';
import LeadUpCharts from './LeadUpCharts.vue';

const props = defineProps<{ finding: string }>();
const resemblance = useLive<Resemblance>(path`/findings/${props.finding}/resemblance`);
</script>

<template>
  <WhenLoaded v-slot="{ data }" :live="resemblance">
    <PanelCard title="Seen before">
      <p>
        <RouterLink :to="incidentLink(data.incident.id)">{{ data.incident.title }}</RouterLink>
        is laid over {{ data.server }} where they agree best, which is no forecast of when it will strike.
        <IncidentRemedy :incident="data.incident" />
      </p>
    </PanelCard>
    <LeadUpCharts :incident="data.incident" :beside="data" />
  </WhenLoaded>
</template>
