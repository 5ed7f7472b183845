import { computed, reactive } from 'vue';
import { useRoute, useRouter } from 'vue-router';
import { iso } from './time.js';

/** The span of time that a page shows, as the API takes it: `now-6h` to `now`, or two ISO times. */
export interface TimeRange {
  readonly from: string;
  readonly to: string;
  /** Such as `6h`, while the range follows the present. */
  readonly last: string | undefined;
  follow(last: string): void;
  zoom(from: number, to: number): void;
}

/** Each change is an entry in the browser's history, so Back undoes a zoom. */
export function useRange(defaultLast: string): TimeRange {
  const route = useRoute();
  const router = useRouter();
  const from = computed(() => String(route.query.from ?? `now-${defaultLast}`));
  const to = computed(() => String(route.query.to ?? 'now'));
  const go = (range: { from: string; to?: string }): void =>
    void router.push({ query: { ...route.query, from: range.from, to: range.to } });
  return reactive({
    from,
    to,
    last: computed(() => (to.value === 'now' ? /^now-(\w+)$/.exec(from.value)?.[1] : undefined)),
    follow: (last: string) => go({ from: `now-${last}` }),
    zoom: (start: number, end: number) => go({ from: iso(start), to: iso(end) }),
  });
}
