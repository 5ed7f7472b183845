import { reactive, shallowReactive } from 'vue';
import { messageOf } from './api.js';
import { refreshAll } from './live.js';

interface Toast {
  readonly text: string;
  readonly tone: 'good' | 'bad';
}

export const toasts = shallowReactive(new Set<Toast>());

export function announce(text: string, tone: Toast['tone'] = 'good'): void {
  const toast = { text, tone };
  toasts.add(toast);
  setTimeout(() => toasts.delete(toast), tone === 'bad' ? 12_000 : 4000);
}

export interface Action {
  busy: boolean;
  /** Does the work, says how it went, and refreshes what is on the screen. */
  run(work: () => Promise<unknown>, done?: string): Promise<void>;
}

export function useAction(): Action {
  const action: Action = reactive({
    busy: false,
    async run(work: () => Promise<unknown>, done?: string) {
      if (action.busy) return;
      action.busy = true;
      try {
        await work();
        if (done) announce(done);
      } catch (error) {
        announce(messageOf(error), 'bad');
      }
      await refreshAll();
      action.busy = false;
    },
  });
  return action;
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
