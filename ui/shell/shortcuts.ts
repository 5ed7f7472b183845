import { onScopeDispose } from 'vue';
import { useRouter } from 'vue-router';
import { destinations } from './navigation.js';

/** `/` or Ctrl-K opens the search; `g` and a letter goes to a page. */
export function useShortcuts(search: () => void): void {
  const router = useRouter();
  let previous = '';
  function onKey(event: KeyboardEvent): void {
    const isTyping = (event.target as Element).closest('input, select, textarea, dialog, [contenteditable]') !== null;
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    const destination = previous === 'g' ? destinations.find(({ key }) => key === event.key) : undefined;
    previous = isTyping || isChord ? '' : event.key;
    if (isTyping) return;
    if (event.key === (isChord ? 'k' : '/')) {
      event.preventDefault();
      search();
    } else if (destination && !isChord) void router.push(destination.to);
  }
  addEventListener('keydown', onKey);
  onScopeDispose(() => removeEventListener('keydown', onKey));
}
