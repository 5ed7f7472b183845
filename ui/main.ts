import { createApp } from 'vue';
import './styles/theme.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/content.css';
import App from './App.vue';
import { messageOf } from './lib/api.js';
import { loadSession, signIn } from './lib/session.js';
import { makeRouter } from './router.js';

// A sign-in link carries its token in the fragment, which reaches no log. It must not stay in the history either.
const token = location.hash.startsWith('#token=') && new URLSearchParams(location.hash.slice(1)).get('token');
if (token) history.replaceState(null, '', location.pathname + location.search);

async function start(): Promise<void> {
  try {
    if (token) return await signIn(token);
  } catch (refusal) {
    await loadSession();
    throw refusal;
  }
  await loadSession();
}

const router = makeRouter();
void start()
  .then(() => undefined, messageOf)
  .then((startError) => createApp(App, { startError }).use(router).mount('#app'));
