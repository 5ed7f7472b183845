import type { FleetServer } from '../../knowledge/cms/fleet.js';
import type { SettingChange } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Hardware } from '../../knowledge/site/schema.js';
import type { DeclaredAction } from '../dsl/actions.js';
import { readQuantity, settingTypes } from '../dsl/parameters.js';
import { isReference } from '../dsl/selection.js';
import { admitResize, isDownsizing } from '../guards/resize.js';
import { choose, inBatches } from './choose.js';
import type { Draft } from './draft.js';
import { batchSize, eachBatch } from './server-actions.js';

type Reconfigure = DeclaredAction & { action: 'reconfigure' };
type Settings = Readonly<Record<string, string | number>>;

function wantedValue(draft: Draft, field: string, written: string): string | number {
  const value = isReference(written) ? draft.scope.resolve(written) : draft.scope.fill(written);
  if (value === null || value === undefined) throw new UserError(`${written} has no value`);
  const type = settingTypes.get(field);
  if (!type) return typeof value === 'number' ? value : String(value);
  const size = typeof value === 'number' ? value : Number(readQuantity(type, String(value)));
  if (size <= 0) throw new UserError(`${field} would be set to ${size}`);
  return size;
}

const changesFrom = (wanted: Settings, observed: Settings = {}, { cores, memory }: Hardware): SettingChange[] => {
  const present: Partial<Settings> = { cores, memory, ...observed };
  return Object.entries(wanted)
    .map(([field, to]) => ({ field, from: present[field] ?? null, to }))
    .filter(({ field, from, to }) => String(from) !== String(to) || !(field in observed));
};

function reconfigurePool(draft: Draft, declared: Reconfigure, service: string, wanted: Settings): void {
  const { situation } = draft;
  const guard = draft.guardOf(service);
  const changes = changesFrom(wanted, situation.pools?.get(service)?.settings, guard.service.pool!.server);
  if (changes.length === 0) return void draft.reasons.push(`${service} has these settings already.`);
  const direction = isDownsizing(changes) ? 'removal' : 'other';
  const refusal = guard.gate(direction) ?? admitResize(situation, guard, situation.fleet.serving(service), changes);
  const refused = refusal ? [{ refusal, service }] : [];
  draft.rulings.push({
    action: 'reconfigure',
    direction,
    services: [service],
    asked: 1,
    granted: 1 - refused.length,
    refused,
  });
  if (!refusal) draft.add({ action: 'reconfigure', changes }, service, undefined, declared);
}

export function reconfigure(draft: Draft, declared: Reconfigure): void {
  const { situation } = draft;
  const wanted = Object.fromEntries(
    Object.entries(declared.set).map(([field, text]) => [field, wantedValue(draft, field, text)]),
  );
  const services = declared.target.service?.map((word) => String(draft.scope.resolve(word)));
  const pools = services?.filter((name) => situation.site.services.get(name)?.pool) ?? [];
  for (const service of pools) reconfigurePool(draft, declared, service, wanted);
  if (pools.length > 0 && pools.length === services?.length) return;

  const changesOf = ({ state, hardware }: FleetServer): SettingChange[] =>
    changesFrom(wanted, state.settings, hardware);
  const admitted: FleetServer[] = [];
  const chosen = choose(draft, {
    ...declared,
    direction: 'other',
    isDone: (server, { service }) => service.pool !== undefined || changesOf(server).length === 0,
    admit(server, guard) {
      const changes = changesOf(server);
      if (!isDownsizing(changes)) return guard.admitWrite(server, 'reconfigure', 'other');
      const refusal =
        guard.admitWrite(server, 'reconfigure', 'removal') ??
        admitResize(situation, guard, [...admitted, server], changes);
      if (!refusal) admitted.push(server);
      return refusal;
    },
  });
  for (const [service, servers] of chosen) {
    // A step has one value before and one after, for its undo.
    const alike = Map.groupBy(servers, (server) => JSON.stringify(changesOf(server)));
    const size = Math.min(batchSize(declared.target, servers.length), draft.guardOf(service).pace.atOnce);
    const batches = [...alike.values()].flatMap((group) => inBatches(group, size));
    eachBatch(draft, declared.target, batches, (batch) =>
      draft.add({ action: 'reconfigure', changes: changesOf(batch[0]!) }, service, batch, declared),
    );
  }
}
