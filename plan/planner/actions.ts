import type { Effect } from '../../knowledge/model/plan.js';
import type { DeclaredAction } from '../dsl/actions.js';
import { closedGate } from '../guards/gates.js';
import { poweredOff } from '../guards/server-rules.js';
import { choose, inBatches } from './choose.js';
import type { Draft } from './draft.js';
import { changesSomething } from './impact.js';
import { floorManaged, lowerFloor, provision } from './pool-actions.js';
import { reconfigure } from './reconfigure.js';
import { batchSize, eachBatch, grow, isOff, restart, rollingBatches, shrink } from './server-actions.js';

type Declared<Name extends DeclaredAction['action']> = DeclaredAction & { action: Name };

function run(draft: Draft, declared: Declared<'run'>): void {
  const { target, task, repeatable } = declared;
  const effect = { action: 'run', task, repeatable, values: draft.scope.valuesFor(task) } as const;
  if (!target) {
    const { service } = draft.scope.given;
    const refusal = draft.options.ahead === undefined ? closedGate(draft.situation, service, 'other') : undefined;
    const refused = refusal ? [{ refusal, service }] : [];
    draft.rulings.push({
      action: 'run',
      direction: 'other',
      services: [],
      asked: 1,
      granted: 1 - refused.length,
      refused,
    });
    return refusal ? undefined : draft.add(effect, service, undefined, declared);
  }
  const chosen = choose(draft, {
    ...declared,
    target,
    direction: 'other',
    isDone: () => false,
    admit: (server, guard) =>
      guard.admitWrite(server, 'run', 'other') ??
      ('ssh' in task && isOff(server) && draft.options.ahead === undefined ? poweredOff : undefined),
  });
  for (const [service, servers] of chosen) {
    const size = Math.min(batchSize(target, servers.length), draft.guardOf(service).pace.atOnce);
    eachBatch(draft, target, inBatches(servers, size), (batch) => draft.add(effect, service, batch, declared));
  }
}

function verify(draft: Draft, declared: Declared<'verify'>): void {
  const { scope } = draft;
  if (declared.check === 'finding-closed') {
    const finding = scope.given.finding?.id;
    return finding === undefined
      ? undefined
      : draft.add({ action: 'verify', check: declared.check, finding }, undefined, undefined, declared);
  }
  const effect: Effect =
    declared.check === 'ready'
      ? { action: 'verify', check: 'ready' }
      : { action: 'verify', check: 'task', task: declared.task, values: scope.valuesFor(declared.task) };
  if (!declared.target) return draft.add(effect, undefined, undefined, declared);
  const servers = scope.select(declared.target, draft.current).filter(({ name }) => !draft.dropped.has(name));
  for (const service of new Set(servers.map((server) => server.service))) {
    draft.add(
      effect,
      service,
      servers.filter((server) => server.service === service),
      declared,
    );
  }
}

function rolling(draft: Draft, declared: Declared<'rolling'>): void {
  const { target, as, actions } = declared;
  const drains = actions.some(({ action }) => ['drain', 'restart', 'turn-off', 'deprovision'].includes(action));
  const chosen = choose(draft, {
    action: 'rolling',
    target,
    direction: 'other',
    isDone: () => false,
    admit: (server, guard) =>
      drains ? guard.admitWrite(server, 'drain', 'removal') : guard.admitWrite(server, 'run', 'other'),
  });
  for (const [service, servers] of chosen) {
    const batches = drains
      ? rollingBatches(draft, target, service, servers)
      : inBatches(servers, batchSize(target, servers.length, 1));
    eachBatch(draft, target, batches, (batch) => {
      draft.scope.define(as, batch);
      addActions(draft, actions);
    });
  }
  draft.scope.define(
    as,
    chosen.flatMap(([, servers]) => servers),
  );
}

function addAction(draft: Draft, declared: DeclaredAction, later: readonly DeclaredAction[]): void {
  switch (declared.action) {
    case 'turn-on':
    case 'join':
      return grow(draft, declared, declared.action);
    case 'drain':
    case 'turn-off':
      return shrink(draft, declared, declared.action, later);
    case 'deprovision': {
      const pool = floorManaged(draft, declared);
      return pool ? lowerFloor(draft, declared, pool) : shrink(draft, declared, 'deprovision', later);
    }
    case 'restart':
      return restart(draft, declared);
    case 'provision':
      return provision(draft, declared);
    case 'reconfigure':
      return reconfigure(draft, declared);
    case 'run':
      return run(draft, declared);
    case 'verify':
      return verify(draft, declared);
    case 'rolling':
      return rolling(draft, declared);
    case 'wait':
      return draft.add({ action: 'wait', durationMs: declared.durationMs });
    case 'notify': {
      const { to, text, severity } = declared;
      return draft.add(
        { action: 'notify', to, severity, message: draft.scope.fill(text) },
        undefined,
        undefined,
        declared,
      );
    }
    default:
      return declared satisfies never;
  }
}

export function addActions(draft: Draft, actions: readonly DeclaredAction[]): void {
  draft.triedToChange ||= actions.some(({ action }) => action === 'rolling' || changesSomething({ action }));
  actions.forEach((declared, index) => addAction(draft, declared, actions.slice(index + 1)));
}
