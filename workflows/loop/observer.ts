import pLimit from 'p-limit';
import type { Drivers, PoolView, Traffic } from '../../execute/drivers.js';
import type { FleetServer } from '../../knowledge/cms/fleet.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Desk, Loop, WholeService } from './loop.js';
import { memberState, poolState } from './pool-members.js';
import { noticeReversals } from './reversals.js';
import { PARALLEL_CALLS } from './steps/rounds.js';

/** One missed answer from a BMC says little, so the last known state stands until this many in a row. */
const MISSES = 3;

interface Reading {
  readonly states: readonly ServerState[];
  readonly pool?: PoolView;
  /** What could not be read. */
  readonly faults: readonly string[];
}

/** The servers that a step is working on, whose states are that step's to write. */
async function serversInHand(desk: Desk): Promise<Set<string>> {
  const running = (await desk.records.openPlans()).filter(({ status }) => status.startedAt !== undefined);
  return new Set(
    running.flatMap(({ plan, status }) => {
      const step = plan.steps[status.undoing?.[0] ?? status.step];
      return [...status.resting, ...(step && step.action !== 'verify' ? step.servers : [])];
    }),
  );
}

/** Keeps the CMS true to what the drivers report. It changes nothing outside. */
export class Observer {
  readonly #misses = new Map<string, number>();

  constructor(private readonly loop: Loop) {}

  /** Returns what could not be read. */
  async observe(name: string, signal: AbortSignal): Promise<readonly string[]> {
    const { service, servers, known, pool } = await this.loop.transact(async ({ site, fleet, cms, records }) => ({
      service: site.services.get(name),
      servers: [...fleet.serversOf(name)],
      known: new Map(fleet.serversOf(name).map((server) => [server.name, cms.states.get(server.name)])),
      pool: await records.shelf('pools').get(name),
    }));
    if (!service) return [];
    const reading = await this.#read(service, servers, signal);
    signal.throwIfAborted();

    await this.loop.transact(async (desk) => {
      const inHand = await serversInHand(desk);
      const controls = await desk.controls();
      const inMaintenance = new Set(
        controls.flatMap((control) => (control.kind === 'maintenance' ? control.server : [])),
      );
      // What a step wrote while the drivers were being read is newer than the reading.
      const isUntouched = (server: string): boolean => desk.cms.states.get(server) === known.get(server);
      const states = reading.states
        .filter((state) => isUntouched(state.name) && !(inHand.has(state.name) && known.get(state.name)))
        .map((state) => ({ ...state, service: name, maintenance: state.maintenance || inMaintenance.has(state.name) }));
      const present = new Set(reading.states.map((state) => state.name));
      const gone = reading.pool
        ? [...known.keys()].filter((server) => !present.has(server) && isUntouched(server))
        : [];
      const pools = desk.records.shelf('pools');
      const stored = await pools.get(name);
      const sizes =
        reading.pool && JSON.stringify(stored) === JSON.stringify(pool) ? poolState(reading.pool, stored) : undefined;
      await noticeReversals(desk, service, states, stored && sizes && { before: stored, after: sizes });
      if (sizes && JSON.stringify(sizes) !== JSON.stringify(stored)) await pools.put(name, sizes);
      await desk.saveStates(states, gone);
    });
    return reading.faults;
  }

  async #read(service: WholeService, servers: readonly FleetServer[], signal: AbortSignal): Promise<Reading> {
    const { ports } = this.loop;
    const drivers = ports.drivers();
    const faults: string[] = [];
    const failed = (error: unknown): undefined => void faults.push(messageOf(error));
    const limit = pLimit(PARALLEL_CALLS);

    const pool = service.pool && (await drivers.pool(service.name, signal).catch(failed));
    if (service.pool && !pool) return { states: [], faults };
    const before = new Map(servers.map(({ name, state }) => [name, state]));
    const powered = pool
      ? pool.members.map((member) => memberState(service, member, before.get(member.name), ports.now()))
      : await limit.map(servers, (server) => this.#withPower(drivers, service, server, signal, failed));
    const traffic = await drivers.traffic(powered, signal).catch(failed);
    const isUnread = service.balancers.length > 0 && !traffic;
    const states = await limit.map(powered, async (state) => {
      const probe = async (): Promise<boolean> => (await drivers.readiness(state, signal)).ready;
      // A server that was ready gets a second try, since one slow answer is no reason to stop counting it.
      const ready = state.power === 'on' && (!service.ready || (await probe()) || (state.ready && (await probe())));
      return isUnread ? { ...state, ready } : withTraffic({ ...state, ready }, traffic?.get(state.name));
    });
    return { states, pool, faults };
  }

  async #withPower(
    drivers: Drivers,
    service: WholeService,
    { name, state }: FleetServer,
    signal: AbortSignal,
    failed: (error: unknown) => undefined,
  ): Promise<ServerState> {
    let power: ServerState['power'];
    try {
      power = (await drivers.powerState(state, signal)) ?? 'on';
      this.#misses.delete(name);
    } catch (error) {
      failed(error);
      this.#misses.set(name, (this.#misses.get(name) ?? 0) + 1);
      power = this.#misses.get(name)! < MISSES ? state.power : 'unknown';
    }
    if (power === state.power || power === 'unknown') return { ...state, power };
    const isFirstSight = state.power === 'unknown';
    // With no balancer, a server takes traffic whenever it comes on.
    const traffic =
      power === 'off'
        ? 'drained'
        : power === 'on' && state.power !== 'unknown' && service.balancers.length === 0
          ? 'joined'
          : state.traffic;
    return { ...state, power, traffic, since: isFirstSight ? state.since : this.loop.ports.now() };
  }
}

const withTraffic = (state: ServerState, traffic: Traffic | undefined): ServerState => ({
  ...state,
  traffic: traffic?.state ?? state.traffic,
  maintenance: traffic?.maintenance ?? false,
});
