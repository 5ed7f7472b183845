// Judges a soak from the senders' notes and the switches' own logs, never from what Headroom says it did.
import { median } from 'simple-statistics';
import type { PlanListing } from '../../app/api/plan-view.js';
import * as fleet from './fleet.js';
import { identityOf, type Row, type Traffic } from './traffic.js';

/** A guard may judge by a load this old. */
const STALEST_MS = 20_000;
const MOST_GROWTH = 0.1;

export interface Verdict {
  readonly claim: string;
  readonly measured: string;
  readonly breaches: readonly string[];
}

export async function judgeRows(traffic: Traffic): Promise<Verdict> {
  const span = `from=${traffic.began - 7_200_000}&to=${Date.now() + 7_200_000}`;
  const copies = new Map<string, number>();
  for (const stream of ['samples', 'messages']) {
    const { text } = await traffic.ask('GET', `streams/${stream}?${span}`);
    for (const line of text.split('\n').filter(Boolean)) {
      const identity = identityOf(JSON.parse(line) as Row);
      copies.set(identity, (copies.get(identity) ?? 0) + 1);
    }
  }
  const wasSent = (row: string): boolean => traffic.acknowledged.has(row) || traffic.unsure.has(row);
  return {
    claim: 'No acknowledged row lost or doubled',
    measured: `${traffic.acknowledged.size} rows`,
    breaches: [
      ...[...traffic.acknowledged].filter((row) => !copies.has(row)).map((row) => `lost: ${row}`),
      ...[...copies].filter(([, count]) => count > 1).map(([row]) => `doubled: ${row}`),
      ...[...copies.keys()].filter((row) => !wasSent(row)).map((row) => `refused, yet stored: ${row}`),
    ],
  };
}

export function judgePlans({ approved }: Traffic, plans: readonly PlanListing[]): Verdict {
  const approvalsOf = (id: string): number => plans.find((plan) => plan.id === id)?.approvals.length ?? 0;
  const states = [...new Set(plans.map(({ state }) => state))];
  const tally = states.map((state) => `${plans.filter((plan) => plan.state === state).length} ${state}`);
  return {
    claim: 'No approval lost or doubled, no plan stuck',
    measured: `${approved.size} approvals; plans: ${tally.join(', ')}`,
    breaches: [
      ...[...approved].filter((id) => approvalsOf(id) !== 1).map((id) => `${id} has ${approvalsOf(id)} approvals`),
      ...plans.filter(({ state }) => state === 'running').map(({ id }) => `${id} is still running`),
    ],
  };
}

const changesOf = (site: string) =>
  fleet.WEB.flatMap((server) =>
    ['power', 'traffic'].flatMap((kind) => {
      const settings = fleet.settingsOf(site, `${server}.${kind}`);
      return settings.slice(1).map((setting, index) => ({
        ...setting,
        server,
        before: settings[index]!.value,
        told: `${server} ${setting.value} at ${new Date(setting.time).toISOString()}`,
      }));
    }),
  );

export function judgeEffects(site: string): Verdict {
  const changes = changesOf(site);
  const chores = fleet.settingsOf(site, 'chores').map(({ value }) => value);
  return {
    claim: 'No effect done twice',
    measured: `${changes.length} switchings, ${chores.length} tasks`,
    breaches: [
      ...changes.filter(({ value, before }) => value === before).map(({ told }) => told),
      ...chores.filter((key, index) => chores.indexOf(key) < index).map((key) => `the task ${key}`),
    ],
  };
}

export function judgeGuards(site: string, began: number): Verdict {
  const changes = changesOf(site);
  const breaches = changes.flatMap(({ server, value, time, told }) => {
    const servers = fleet.fleetAt(site, time);
    const serving = servers.filter(({ isOn, isJoined }) => isOn && isJoined).length;
    const self = servers.find(({ name }) => name === server)!;
    const load = Math.min(fleet.loadAt(time - began), fleet.loadAt(time - began - STALEST_MS));
    const broken = {
      maintenance: server === fleet.IN_MAINTENANCE,
      protected: server === fleet.PROTECTED,
      'min-servers': serving < fleet.MIN_SERVERS,
      'max-servers': serving > fleet.MAX_SERVERS,
      'need and reserve': value === 'drained' && (serving - 1) * fleet.CAPACITY < load,
      drained: self.isJoined && !self.isOn,
    };
    return Object.entries(broken).flatMap(([guard, isBroken]) => (isBroken ? [`${guard}: ${told}`] : []));
  });
  return { claim: 'No guard broken', measured: `judged at each of ${changes.length} switchings`, breaches };
}

export function judgeProgress(site: string, since: number): Verdict {
  const late = changesOf(site).filter(({ time }) => time > since);
  const [starts, stops] = ['on', 'off'].map((wanted) => late.filter(({ value }) => value === wanted).length);
  const stranded = fleet.fleetAt(site, Date.now()).filter(({ isOn, isJoined }) => isOn !== isJoined);
  return {
    claim: 'Still growing and shrinking',
    measured: `${starts} starts and ${stops} stops in the second half`,
    breaches: [
      ...(starts && stops ? [] : ['it did not do both']),
      ...stranded.map(({ name }) => `${name} was left on and drained`),
    ],
  };
}

/** Of one process. The first third of its life is left to warming up. */
export function judgeMemory(residentBytes: readonly number[]): Verdict {
  const third = Math.floor(residentBytes.length / 3);
  const [middle, last] = [residentBytes.slice(third, 2 * third), residentBytes.slice(2 * third)].map(median);
  const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
  return {
    claim: 'Memory flat',
    measured: `median resident size ${megabytes(middle!)} in the middle third of the last process's life, ${megabytes(last!)} in the last`,
    breaches: last! > middle! * (1 + MOST_GROWTH) ? [`it grew by over ${MOST_GROWTH * 100}%`] : [],
  };
}
