<script setup lang="ts">
import { computed } from 'vue';
import type { CountedPage, FiringView } from '../../../app/api/types.js';
import AppIcon from '../../components/AppIcon.vue';
import EmptyState from '../../components/EmptyState.vue';
import NoticeBar from '../../components/NoticeBar.vue';
import PanelCard from '../../components/PanelCard.vue';
import WhenLoaded from '../../components/WhenLoaded.vue';
import { withQuery } from '../../lib/api.js';
import { now } from '../../lib/clock.js';
import { useLive } from '../../lib/live.js';
import { zone } from '../../lib/preferences.js';
import { number } from '../../lib/quantities.js';
import { DAY, dayOf, fromField, iso, MINUTE, minuteOf, toField, weekdayOf } from '../../lib/time.js';
import { useParameter } from '../../lib/url-state.js';
import OperationsHeader from './OperationsHeader.vue';

const DAYS = 14;
const dateOf = (time: number): string => toField(time).slice(0, 10);
const shifted = (date: string, days: number): string => iso(Date.parse(date) + days * DAY).slice(0, 10);

const today = computed(() => dateOf(now.value));
const chosen = useParameter('date');
const monday = computed(() => {
  const date = Number.isNaN(Date.parse(chosen.value)) ? today.value : chosen.value;
  return shifted(date, -((new Date(date).getUTCDay() + 6) % 7));
});
const startOf = (day: number): number => fromField(`${shifted(monday.value, day)}T00:00`);
const firings = useLive<CountedPage<FiringView>>(
  () => withQuery('/firings', { from: iso(startOf(0)), to: iso(startOf(DAYS)), limit: 10_000 }),
  MINUTE,
);

/** An operation that fires often is listed once a day, with its count. */
const days = computed(() => {
  const byDate = new Map(
    Array.from({ length: DAYS }, (_, day) => [
      shifted(monday.value, day),
      { start: startOf(day), operations: new Map<string, string[]>() },
    ]),
  );
  for (const { time, operation } of firings.data?.items ?? []) {
    const operations = byDate.get(dateOf(Date.parse(time)))?.operations;
    if (!operations?.get(operation)?.push(time)) operations?.set(operation, [time]);
  }
  return byDate;
});
</script>

<template>
  <OperationsHeader />
  <PanelCard
    :title="`${dayOf(startOf(0))} to ${dayOf(startOf(DAYS - 1))}`"
    :about="zone === 'utc' ? 'Timers, in UTC' : 'Timers, in your local time'"
    flush
  >
    <template #tools>
      <button class="button compact" title="Earlier" @click="chosen = shifted(monday, -DAYS)">
        <AppIcon name="left" />
      </button>
      <button class="button compact" @click="chosen = ''">Today</button>
      <button class="button compact" title="Later" @click="chosen = shifted(monday, DAYS)">
        <AppIcon name="right" />
      </button>
    </template>
    <WhenLoaded v-slot="{ data }" :live="firings">
      <NoticeBar v-if="data.next" tone="warn"
        >Only the first {{ number(data.items.length) }} of {{ number(data.total) }} firings are shown.</NoticeBar
      >
      <EmptyState v-if="data.total === 0" title="No timer fires in these two weeks" icon="clock">
        An operation with an <code>every</code>, <code>cron</code> or <code>at</code> event appears here.
      </EmptyState>
      <ol v-else class="days">
        <li
          v-for="[date, { start, operations }] in days"
          :key="date"
          :class="{ past: date < today, empty: operations.size === 0 }"
        >
          <h3 class="small" :class="date === today ? 'today' : 'muted'">{{ weekdayOf(start) }}</h3>
          <RouterLink
            v-for="[operation, times] in operations"
            :key="operation"
            class="firing small"
            :to="withQuery('/plans', { operation })"
          >
            <strong>{{ minuteOf(times[0]!) }}</strong> {{ operation }}{{ times.length > 1 ? ` × ${times.length}` : '' }}
          </RouterLink>
        </li>
      </ol>
    </WhenLoaded>
  </PanelCard>
</template>

<style scoped>
.days {
  display: grid;
  grid-template-columns: repeat(7, minmax(0, 1fr));
  gap: 1px;
  background: var(--line);
}
li {
  display: grid;
  grid-template-columns: minmax(0, 1fr);
  gap: 4px;
  align-content: start;
  min-height: 170px;
  padding: 10px 8px;
  background: var(--surface);
}
.today {
  color: var(--accent);
}
.today::after {
  content: ' · today';
}
.firing {
  padding: 3px 7px;
  border-radius: 5px;
  background: var(--accent-soft);
  color: var(--accent);
  line-height: 1.35;
}
.firing strong {
  display: block;
}
.past .firing {
  background: var(--sunken);
  color: var(--muted);
}
@media (width < 900px) {
  .days {
    grid-template-columns: minmax(0, 1fr);
  }
  li {
    min-height: 0;
    padding: 12px 16px;
  }
  .firing strong {
    display: inline;
  }
  .empty {
    display: none;
  }
}
</style>
