import { computed, onScopeDispose, shallowReactive, shallowRef, toValue, watch, type MaybeRefOrGetter } from 'vue';
import { ApiError, get, messageOf } from './api.js';
import { now } from './clock.js';

/** An answer of the API that keeps itself up to date. A failed refresh keeps the last good answer. */
export interface Live<T> {
  readonly data: T | undefined;
  readonly error: string | undefined;
  /** The error, when Headroom did answer and refused. */
  readonly refusal: string | undefined;
  /** What the route names does not exist. */
  readonly isMissing: boolean;
  /** When the answer shown was fetched, once it is no longer current. */
  readonly staleSince: number | undefined;
  /** The route has changed, and its first answer is still to come. */
  readonly isChanging: boolean;
  refresh(): Promise<void>;
}

const PATIENCE_MS = 10_000;
const GIVE_UP_MS = 60_000;
const RETRY_MS = 5000;
const onScreen = shallowReactive(new Set<Live<unknown>>());
/** Those whose time came while the tab was hidden. */
const overdue = new Set<Live<unknown>>();

/** When the oldest stale answer on the screen was fetched. */
export const staleSince = computed(() => {
  const times = [...onScreen].flatMap((live) => live.staleSince ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
});

export const isWorking = computed(() => [...onScreen].some((live) => live.isChanging));

export async function refreshAll(): Promise<void> {
  await Promise.all([...onScreen].map((live) => live.refresh()));
}

document.addEventListener('visibilitychange', () => document.hidden || [...overdue].map((live) => live.refresh()));

/** Polls a route, `everyMs` after each answer, while the tab is visible. No route, no request. */
export function useLive<T>(
  route: MaybeRefOrGetter<string | undefined>,
  everyMs: MaybeRefOrGetter<number> = 3000,
  ask: (route: string, signal: AbortSignal) => Promise<T> = get,
): Live<T> {
  const data = shallowRef<T>();
  const error = shallowRef<unknown>();
  const askedAt = shallowRef<number>();
  const answeredRoute = shallowRef<string>();
  let answeredAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let latest: AbortController | undefined;

  function stop(): void {
    clearTimeout(timer);
    overdue.delete(live);
    latest?.abort();
  }

  async function refresh(): Promise<void> {
    stop();
    const target = toValue(route);
    if (target === undefined) return void (data.value = error.value = askedAt.value = undefined);
    const { signal } = (latest = new AbortController());
    askedAt.value = Date.now();
    // What is asked for seldom, such as a back-test, may take minutes.
    const tooLate = AbortSignal.timeout(Math.max(GIVE_UP_MS, typeof everyMs === 'number' ? everyMs : 0));
    try {
      data.value = await ask(target, AbortSignal.any([signal, tooLate]));
      error.value = undefined;
      answeredAt = Date.now();
    } catch (failure) {
      if (signal.aborted) return;
      // Another route's answer would pass for this one's.
      if (target !== answeredRoute.value) data.value = undefined;
      error.value = failure;
    }
    answeredRoute.value = target;
    askedAt.value = undefined;
    const mayPass = error.value instanceof ApiError && [0, 502, 503].includes(error.value.status);
    const restMs = Math.min(toValue(everyMs), mayPass ? RETRY_MS : Infinity);
    timer = setTimeout(() => (document.hidden ? overdue.add(live) : refresh()), restMs);
  }

  const live: Live<T> = {
    get data() {
      return data.value;
    },
    get error() {
      return error.value === undefined ? undefined : messageOf(error.value);
    },
    get refusal() {
      return error.value instanceof ApiError && error.value.status > 0 ? error.value.message : undefined;
    },
    get isMissing() {
      return error.value instanceof ApiError && error.value.status === 404;
    },
    get staleSince() {
      const isOverdue = askedAt.value !== undefined && now.value - askedAt.value > PATIENCE_MS;
      return data.value !== undefined && !live.isChanging && (error.value !== undefined || isOverdue)
        ? answeredAt
        : undefined;
    },
    get isChanging() {
      return toValue(route) !== undefined && toValue(route) !== answeredRoute.value;
    },
    refresh,
  };
  watch(() => toValue(route), refresh, { immediate: true });
  onScreen.add(live);
  onScopeDispose(() => {
    stop();
    onScreen.delete(live);
  });
  return live;
}
