<script setup lang="ts">
import PageHeader from '../../components/PageHeader.vue';
import TabLinks from '../../components/TabLinks.vue';
</script>

<template>
  <PageHeader title="Operations" about="What Headroom proposes when a finding opens, a timer fires or a person asks."
    ><slot
  /></PageHeader>
  <TabLinks
    label="Operations"
    :tabs="{ '/operations': 'All operations', '/operations/calendar': 'Calendar', '/operations/editor': 'Editor' }"
  />
</template>
