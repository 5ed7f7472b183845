<script setup lang="ts">
import PageHeader from '../../components/PageHeader.vue';
import TabLinks from '../../components/TabLinks.vue';
</script>

<template>
  <PageHeader title="Fleet" about="The CMS: what the site declares, beside what Headroom observes." />
  <TabLinks
    label="Fleet"
    :tabs="{ '/fleet': 'Servers', '/fleet/services': 'Services and dependencies', '/fleet/drift': 'Drift' }"
  />
</template>
