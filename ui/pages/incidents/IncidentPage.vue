<script setup lang="ts">
import { ref } from 'vue';
import { useRouter } from 'vue-router';
import type { IncidentDetail } from '../../../app/api/types.js';
import FactList from '../../components/FactList.vue';
import FormDialog from '../../components/FormDialog.vue';
import PageHeader from '../../components/PageHeader.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { path, request } from '../../lib/api.js';
import { useLive } from '../../lib/live.js';
import { needs } from '../../lib/session.js';
import { resources } from '../../lib/tones.js';
import IncidentRemedy from './IncidentRemedy.vue';
import LeadUpCharts from './LeadUpCharts.vue';

const props = defineProps<{ id: string }>();
const router = useRouter();
const incident = useLive<IncidentDetail>(path`/incidents/${props.id}`);
const isForgetting = ref(false);

async function forget(): Promise<void> {
  await request('DELETE', path`/incidents/${props.id}`);
  await router.push('/incidents');
}

const factsOf = ({ service, server, time, lead, moved, marked, by }: IncidentDetail): object => ({
  service,
  server,
  struck: time,
  lead_up: lead,
  what_moved: moved.map((measure) => resources[measure]).join(', '),
  marked,
  by,
});
</script>

<template>
  <PageHeader :title="incident.data?.title ?? 'Incident'" :parent="{ to: '/incidents', label: 'Past incidents' }">
    <button v-if="incident.data" class="button" v-bind="needs('operator')" @click="isForgetting = true">Forget…</button>
  </PageHeader>
  <WhenLoaded v-slot="{ data }" :live="incident">
    <div class="with-aside">
      <LeadUpCharts :incident="data" />
      <PanelCard title="Particulars">
        <FactList :facts="factsOf(data)" />
        <p><IncidentRemedy :incident="data" /></p>
      </PanelCard>
    </div>
  </WhenLoaded>
  <FormDialog
    v-if="isForgetting"
    title="Forget this incident"
    confirm="Forget"
    done="Forgotten."
    :action="forget"
    @close="isForgetting = false"
  >
    <p class="muted">Its curves are deleted. It can be marked again only while history still has its samples.</p>
  </FormDialog>
</template>
