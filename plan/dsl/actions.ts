import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { taskKeys, type Task } from '../../knowledge/site/task.js';
import { some } from './events.js';
import { keyed } from './keyed.js';

const expression = z.string().describe('a CQL expression, like finding.servers or count(spare) - 1');

const selectionKeys = {
  service: some(z.string()).optional(),
  servers: some(z.string()).optional().describe('names or ranges, or "all"'),
  labels: z.record(z.string(), some(z.string())).optional(),
  power: some(z.enum(['on', 'off', 'starting', 'stopping', 'unknown'])).optional(),
  traffic: some(z.enum(['joined', 'draining', 'drained'])).optional(),
  serving: q.flag.optional(),
  except: some(z.string()).optional(),
};

const saysWhich = (given: Selection): boolean =>
  given.service !== undefined || given.servers !== undefined || Object.keys(given.labels ?? {}).length > 0;
const SAY_WHICH = 'this does not say which servers; add service, servers or labels (every server is "servers: all")';

export type Selection = z.output<z.ZodObject<typeof selectionKeys>>;
export const selection = z.strictObject(selectionKeys).refine(saysWhich, SAY_WHICH);

/** A batch is a number of servers, or a share of those chosen. */
export type Amount = { readonly servers: number } | { readonly share: number };
export const amount = q.scalar('a number of servers or a share of them', '2 or 10%', (text): Amount | undefined => {
  const [servers, share] = [q.positiveCount.safeParse(text).data, q.share.safeParse(text).data];
  return servers ? { servers } : share ? { share } : undefined;
});

/** Which servers an action works on: those in `from` (all, without it) that fit the selection, or some of those. */
export interface Target extends Selection {
  readonly from?: readonly string[];
  readonly count?: string;
  readonly keep?: string;
  readonly batch?: Amount;
  readonly pause?: number;
}

const targetKeys = {
  from: some(z.string()).optional().describe('a condition, an earlier "as", finding.affected, or server names'),
  ...selectionKeys,
  count: expression.optional(),
  keep: expression.optional(),
  batch: amount.optional(),
  pause: q.duration.optional().describe('between batches'),
};

function checkTarget(given: Target, context: z.RefinementCtx): void {
  if (given.from === undefined && !saysWhich(given)) context.addIssue(SAY_WHICH);
  if (given.count !== undefined && given.keep !== undefined)
    context.addIssue('count and keep disagree; give one of the two');
}

const target: z.ZodType<Target> = z.union([
  some(z.string()).transform((from) => ({ from })),
  z.strictObject(targetKeys).superRefine(checkTarget),
]);

export const identifier = z
  .string()
  .regex(/^[a-z_]\w*$/i, 'an expression could not name this; use letters, digits and _');

const common = {
  as: identifier.optional().describe('names these servers for later actions'),
  timeout: q.positiveDuration.optional(),
  retries: q.count.optional(),
};

type Common = z.output<z.ZodObject<typeof common>>;
export type ServerAction = 'turn-on' | 'turn-off' | 'join' | 'drain' | 'restart' | 'deprovision';
type Severity = 'info' | 'warning' | 'critical';

export type DeclaredAction = Common &
  (
    | { readonly action: ServerAction; readonly target: Target }
    | { readonly action: 'provision'; readonly service: string; readonly count: string }
    | { readonly action: 'reconfigure'; readonly target: Target; readonly set: Readonly<Record<string, string>> }
    | { readonly action: 'run'; readonly target?: Target; readonly task: Task; readonly repeatable: boolean }
    | { readonly action: 'verify'; readonly check: 'finding-closed' }
    | { readonly action: 'verify'; readonly check: 'ready'; readonly target: Target }
    | { readonly action: 'verify'; readonly check: 'task'; readonly target?: Target; readonly task: Task }
    /** Runs its actions on one batch after another, each known by `as`. */
    | { readonly action: 'rolling'; readonly target: Target; readonly actions: readonly DeclaredAction[] }
    | { readonly action: 'wait'; readonly durationMs: number }
    | { readonly action: 'notify'; readonly to: readonly string[]; readonly text: string; readonly severity: Severity }
  );

function form<T>(name: string, value: z.ZodType<T>, build: (value: T) => DeclaredAction): z.ZodType<DeclaredAction> {
  return z.strictObject({ [name]: value, ...common }).transform((given) => {
    const { [name]: body, ...rest } = given as Record<string, unknown>;
    return { ...build(body as T), ...(rest as Common) };
  });
}

const onServers = (action: ServerAction): z.ZodType<DeclaredAction> =>
  form(action, target, (target) => ({ action, target }));

const tasksWith = <Keys extends z.ZodRawShape>(keys: Keys) => ({
  command: z.strictObject({ ...taskKeys.command, ...keys }),
  ssh: z.strictObject({ ...taskKeys.ssh, ...keys }),
  http: z.strictObject({ ...taskKeys.http, ...keys }),
});

/** With `on`, only a program in the site's folder runs here, so that nothing meant for a server runs on this host. */
function placed(task: Task, on: Target | undefined): Task {
  if (!on || !('command' in task) || /^\.\.?\//.test(task.command[0]!) || task.env) return task;
  return { ssh: task.command, timeout: task.timeout };
}

const run = keyed('a task', tasksWith({ on: target.optional(), repeatable: q.flag.default(false) }));
const verify = keyed('a check', {
  finding: z.strictObject({ finding: z.literal('closed'), timeout: common.timeout }),
  ready: z.strictObject({ ready: target, timeout: common.timeout }),
  ...tasksWith({ on: target.optional() }),
});

const settings = z
  .record(z.string(), z.string())
  .refine((set) => Object.keys(set).length > 0, 'nothing is set; write it like { memory: 6 GiB }');

const notice = z.strictObject({
  to: some(q.name).default(['operators']),
  text: z.string(),
  severity: z.enum(['info', 'warning', 'critical']).default('warning'),
});

const plainForms = {
  'turn-off': onServers('turn-off'),
  'turn-on': onServers('turn-on'),
  join: onServers('join'),
  drain: onServers('drain'),
  restart: onServers('restart'),
  deprovision: onServers('deprovision'),
  provision: form('provision', z.strictObject({ service: z.string(), count: expression }), (given) => ({
    action: 'provision',
    ...given,
  })),
  reconfigure: form(
    'reconfigure',
    z.strictObject({ ...targetKeys, set: settings }).superRefine(checkTarget),
    ({ set, ...target }) => ({
      action: 'reconfigure',
      target,
      set,
    }),
  ),
  run: form('run', run, ({ on, repeatable, ...task }) => ({
    action: 'run',
    target: on,
    task: placed(task, on),
    repeatable,
    timeout: task.timeout,
  })),
  verify: form('verify', verify, ({ timeout, ...given }) => {
    if ('finding' in given) return { action: 'verify', check: 'finding-closed', timeout };
    if ('ready' in given) return { action: 'verify', check: 'ready', target: given.ready, timeout };
    const { on, ...task } = given;
    return { action: 'verify', check: 'task', target: on, task: placed(task, on), timeout };
  }),
  wait: form('wait', q.duration, (durationMs) => ({ action: 'wait', durationMs })),
  notify: form('notify', notice, (given) => ({ action: 'notify', ...given })),
};

const listOf = (action: z.ZodType<DeclaredAction>) => z.array(action).min(1, 'the list is empty; add an action');

const rolling = z
  .strictObject({ rolling: target, as: identifier, actions: listOf(keyed('an action', plainForms)) })
  .transform(({ rolling, ...rest }): DeclaredAction => ({ action: 'rolling', target: rolling, ...rest }));

export const actions: z.ZodType<DeclaredAction[]> = listOf(keyed('an action', { ...plainForms, rolling }));

export const targetOf = (action: DeclaredAction): Target | undefined =>
  'target' in action ? action.target : undefined;

/** With those inside `rolling`, in the order in which they first run. */
export const flatten = (actions: readonly DeclaredAction[]): DeclaredAction[] =>
  actions.flatMap((action) => (action.action === 'rolling' ? [action, ...action.actions] : [action]));
