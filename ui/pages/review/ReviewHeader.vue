<script setup lang="ts">
import AppIcon from '../../components/AppIcon.vue';
import PageHeader from '../../components/PageHeader.vue';
import TabLinks from '../../components/TabLinks.vue';
import { apiUrl } from '../../lib/api.js';

/** `result` is the route of what is shown, with its query, once there is something to download. */
defineProps<{ result?: string }>();
</script>

<template>
  <PageHeader title="Back-test and what-if" about="Recorded load, replayed through the code that runs live.">
    <template v-if="result">
      <a
        v-for="(label, format) in { html: 'Report', csv: 'CSV' }"
        :key="format"
        class="button"
        download
        :href="`${apiUrl(result)}&format=${format}`"
      >
        <AppIcon name="download" />{{ label }}
      </a>
    </template>
  </PageHeader>
  <TabLinks
    label="Review"
    :tabs="{ '/backtest': 'Compare policies', '/backtest/capacity': 'When capacity runs out' }"
  />
</template>
