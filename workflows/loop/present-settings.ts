import pLimit from 'p-limit';
import type { Settings } from '../../execute/drivers.js';
import { actionsOf } from '../../plan/dsl/operation.js';
import { reachOf } from '../../plan/dsl/reach.js';
import type { Loop } from './loop.js';
import { PARALLEL_CALLS } from './steps/rounds.js';

/** Past this, a plan shows the site's values; the step still reads each server before it changes it. */
const MOST_SERVERS = 200;

/** Reads what an operation would reconfigure into the CMS, so that its plan can show both values. */
export async function readPresentSettings(loop: Loop, operation: string, signal: AbortSignal): Promise<void> {
  const site = loop.ports.site();
  const declared = Object.hasOwn(site.operations, operation) ? site.operations[operation] : undefined;
  const actions = declared ? actionsOf(declared).filter((action) => action.action === 'reconfigure') : [];
  if (actions.length === 0) return;
  const names = [...new Set(actions.flatMap(({ set }) => Object.keys(set)))];
  const named = actions.flatMap(({ target }) => target.service ?? []);
  const isAny = named.some((service) => !site.services.has(service));
  const pools = [...site.services.values()].filter(({ name, pool }) => pool && (isAny || named.includes(name)));
  const servers = [...reachOf(site, operation).touched]
    .flatMap((name) => site.servers.get(name) ?? [])
    .slice(0, MOST_SERVERS);

  const drivers = loop.ports.drivers();
  const subjects = [
    ...pools.map(({ name }) => ({ service: name, server: undefined })),
    ...servers.map(({ name, service }) => ({ service, server: { name, service } })),
  ];
  // A driver that does not answer leaves the value unknown, and fails the step later with its own words.
  const found = await pLimit(PARALLEL_CALLS).map(subjects, (subject) =>
    drivers.settings(subject, names, signal).catch((): Settings => ({})),
  );

  await loop.transact(async (desk) => {
    const shelf = desk.records.shelf('pools');
    const states = [];
    for (const [index, { service, server }] of subjects.entries()) {
      const [pool, state] = server ? [undefined, desk.cms.states.get(server.name)] : [await shelf.get(service)];
      if (pool) await shelf.put(service, { ...pool, settings: { ...pool.settings, ...found[index] } });
      if (state) states.push({ ...state, settings: { ...state.settings, ...found[index] } });
    }
    await desk.saveStates(states);
  });
}
