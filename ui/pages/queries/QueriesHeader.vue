<script setup lang="ts">
import PageHeader from '../../components/PageHeader.vue';
import TabLinks from '../../components/TabLinks.vue';
</script>

<template>
  <PageHeader
    title="Queries and rules"
    about="The analysis is CQL: generated from design values and rules, or written by you."
  />
  <TabLinks
    label="Queries"
    :tabs="{ '/queries': 'Running queries', '/queries/editor': 'Try a query', '/queries/rules': 'Message rules' }"
  />
</template>
