<script setup lang="ts">
import { ref, watch } from 'vue';
import StatTile from '../../components/StatTile.vue';
import { isWorking } from '../../lib/live.js';
import { kilowattHours, shown } from '../../lib/quantities.js';
import { useLedger } from '../review/ledger.js';

// A month's ledger is the page's dearest figure and its least urgent, so it waits for the others.
const isItsTurn = ref(false);
watch(isWorking, (working) => (isItsTurn.value ||= !working));
const ledger = useLedger(() => (isItsTurn.value ? '/energy/ledger' : undefined));
</script>

<template>
  <StatTile
    label="Energy saved"
    :value="shown(ledger.data?.saved_kwh, kilowattHours)"
    :note="ledger.error && !ledger.data ? 'Could not be worked out' : 'in the last 30 days'"
    :aria-busy="(!ledger.data && !ledger.error) || undefined"
    to="/energy"
  />
</template>
