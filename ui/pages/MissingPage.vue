<script setup lang="ts">
import EmptyState from '../components/EmptyState.vue';
import PageHeader from '../components/PageHeader.vue';

defineProps<{ unknown: string }>();
</script>

<template>
  <PageHeader title="No such page" />
  <EmptyState class="surface" title="There is nothing at this address" icon="search">
    Check <code>/{{ unknown }}</code> for a typing mistake, or start from the <RouterLink to="/">overview</RouterLink>.
  </EmptyState>
</template>
