<script setup lang="ts">
import StatTile from '../../components/StatTile.vue';
import { kilowattHours, shown } from '../../lib/quantities.js';
import { useLedger } from '../review/ledger.js';

const ledger = useLedger(() => '/energy/ledger');
</script>

<template>
  <StatTile
    label="Energy saved"
    :value="shown(ledger.data?.saved_kwh, kilowattHours)"
    note="in the last 30 days"
    to="/energy"
  />
</template>
