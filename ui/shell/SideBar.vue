<script setup lang="ts">
import { computed } from 'vue';
import { useRoute } from 'vue-router';
import type { Attention } from '../../app/api/types.js';
import AppIcon from '../components/AppIcon.vue';
import { useAction } from '../lib/action.js';
import { session } from '../lib/api.js';
import { may, signOut } from '../lib/session.js';
import { navigation } from './navigation.js';

const props = defineProps<{ attention?: Attention }>();
const route = useRoute();
const action = useAction();
const section = computed(() => `/${route.path.split('/')[1]}`.replace('/services', '/'));
const counts = computed<Record<string, number | undefined>>(() => ({
  '/findings': props.attention?.openFindings,
  '/plans': props.attention?.awaitingApproval,
}));
</script>

<template>
  <div class="side">
    <RouterLink to="/" class="brand"><img src="/icon.svg" alt="" width="26" height="26" />Headroom</RouterLink>
    <nav aria-label="Main">
      <template v-for="(links, group) in navigation" :key="group">
        <p class="group muted">{{ group }}</p>
        <RouterLink
          v-for="link in links.filter(({ role }) => !role || may(role))"
          :key="link.to"
          :to="link.to"
          :class="{ here: link.to === section }"
        >
          <AppIcon :name="link.icon" :size="17" />{{ link.label }}
          <span v-if="counts[link.to]" class="badge push" :data-tone="link.to === '/plans' ? 'info' : 'warn'">
            {{ counts[link.to] }}
          </span>
        </RouterLink>
      </template>
    </nav>
    <div v-if="session?.actor" class="account">
      <div class="grow">
        <p class="name">{{ session.actor.name }}</p>
        <p class="muted small">{{ session.actor.roles.join(', ') }}</p>
      </div>
      <button class="button quiet compact" title="Sign out" @click="action.run(signOut)">
        <AppIcon name="signOut" />
      </button>
    </div>
  </div>
</template>

<style scoped>
.side {
  display: flex;
  flex-direction: column;
  height: 100%;
  overflow-y: auto;
}
.brand {
  display: flex;
  flex: none;
  gap: 10px;
  align-items: center;
  height: 52px;
  padding: 0 18px;
  color: inherit;
  font-size: 16px;
  font-weight: 650;
  letter-spacing: -0.02em;
}
a:hover {
  text-decoration: none;
}
nav {
  flex: 1;
  padding: 0 10px 16px;
}
.group {
  padding: 16px 10px 4px;
  font-size: 11px;
  font-weight: 600;
  letter-spacing: 0.06em;
  text-transform: uppercase;
}
nav a {
  display: flex;
  gap: 10px;
  align-items: center;
  height: 35px;
  padding: 0 10px;
  border-radius: 7px;
  color: inherit;
  font-weight: 480;
}
nav a:not(.here) svg {
  color: var(--muted);
}
nav a:hover {
  background: var(--sunken);
}
nav a.here {
  background: var(--accent-soft);
  color: var(--accent);
}
.account {
  display: flex;
  align-items: center;
  padding: 10px 10px 10px 20px;
  border-top: 1px solid var(--line);
  line-height: 1.3;
  overflow-wrap: anywhere;
}
</style>
