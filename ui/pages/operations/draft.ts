import { computed, onScopeDispose, reactive, ref, shallowRef, watch } from 'vue';
import { onBeforeRouteLeave, onBeforeRouteUpdate } from 'vue-router';
import type { EditReview, SiteFile } from '../../../app/api/types.js';
import { messageOf, post, request, session } from '../../lib/api.js';

/** An edit of one site file. */
export interface Draft {
  text: string;
  /** The file as it was when the edit began. */
  readonly base: SiteFile;
  readonly isChanged: boolean;
  /** Someone else has changed the file since. */
  readonly isOvertaken: boolean;
  readonly review: EditReview | undefined;
  readonly error: string | undefined;
  check(): Promise<void>;
  save(reason: string): Promise<void>;
  /** Takes the file as it now is for the base, and keeps the text or not. */
  rebase(keepText: boolean): void;
}

const TYPING_PAUSE_MS = 400;
/** Edits that the end of a session cut short, kept for when their writer has signed in again. */
const interrupted = new Map<string, { base: SiteFile; text: string }>();

export function useDraft(latest: () => SiteFile): Draft {
  const key = JSON.stringify([session.value?.actor?.name, latest().file]);
  const base = shallowRef(interrupted.get(key)?.base ?? latest());
  const text = ref(interrupted.get(key)?.text ?? base.value.text);
  interrupted.delete(key);
  const review = shallowRef<EditReview>();
  const error = ref<string>();
  const isChanged = computed(() => text.value !== base.value.text);
  const isOvertaken = computed(() => isChanged.value && latest().revision !== base.value.revision);

  async function check(): Promise<void> {
    const checked = text.value;
    try {
      const answer = await post<EditReview>('/site/review', { file: base.value.file, text: checked });
      if (checked === text.value) [review.value, error.value] = [answer, undefined];
    } catch (failure) {
      [review.value, error.value] = [undefined, messageOf(failure)];
    }
  }

  async function save(reason: string): Promise<void> {
    const { file, revision } = base.value;
    base.value = await request<SiteFile>('PUT', '/site/file', {
      file,
      text: text.value,
      revision,
      reason: reason || undefined,
    });
  }

  function rebase(keepText: boolean): void {
    base.value = latest();
    if (!keepText) text.value = base.value.text;
  }

  let timer = setTimeout(check);
  watch([text, base], () => {
    clearTimeout(timer);
    timer = setTimeout(check, TYPING_PAUSE_MS);
  });
  watch(
    () => latest().revision,
    () => isChanged.value || rebase(false),
  );

  const mayLeave = (): boolean =>
    !isChanged.value || confirm(`Leave without saving your changes to ${base.value.file}?`);
  const warn = (event: Event): void => void (isChanged.value && event.preventDefault());
  onBeforeRouteLeave(mayLeave);
  onBeforeRouteUpdate((to, from) => to.query.file === from.query.file || mayLeave());
  addEventListener('beforeunload', warn);
  onScopeDispose(() => {
    clearTimeout(timer);
    if (isChanged.value && !session.value?.actor) interrupted.set(key, { base: base.value, text: text.value });
    removeEventListener('beforeunload', warn);
  });
  return reactive({ text, base, isChanged, isOvertaken, review, error, check, save, rebase });
}
