<script setup lang="ts">
import { ref } from 'vue';
import NoticeBar from '../components/NoticeBar.vue';
import { messageOf, session } from '../lib/api.js';
import { signIn } from '../lib/session.js';

const props = defineProps<{ startError?: string }>();
const token = ref('');
const error = ref(props.startError);
document.title = 'Sign in · Headroom';

async function submit(): Promise<void> {
  await signIn(token.value).catch((failure) => (error.value = messageOf(failure)));
}
</script>

<template>
  <main>
    <form class="surface stack" @submit.prevent="submit">
      <img src="/icon.svg" alt="" width="40" height="40" />
      <div>
        <h1>Sign in to Headroom</h1>
        <p class="muted">See what is running short, and approve the remedy.</p>
      </div>
      <NoticeBar v-if="error" tone="bad">{{ error }}</NoticeBar>
      <a v-if="session?.oidc" class="button primary" href="/auth/login"> Sign in with single sign-on </a>
      <label class="field"
        >Token <input v-model.trim="token" type="password" autocomplete="current-password" required
      /></label>
      <button class="button" :class="{ primary: !session?.oidc }">Sign in</button>
      <p class="muted small">
        <code>headroom up</code> prints a sign-in link when it first starts. An admin can make you a token with
        <code class="nowrap">headroom token create</code>.
      </p>
    </form>
  </main>
</template>

<style scoped>
main {
  display: grid;
  place-items: center;
  min-height: 90dvh;
  padding: 16px;
}
form {
  max-width: 400px;
  padding: 32px;
}
h1 {
  margin-bottom: 4px;
}
</style>
