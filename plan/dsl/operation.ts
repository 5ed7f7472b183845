import { z } from 'zod';
import { patterns, type Pattern } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import * as q from '../../knowledge/site/quantities.js';
import { actions, flatten, identifier, selection, type DeclaredAction } from './actions.js';
import { event, some, type OperationEvent } from './events.js';

const approvalTerms = z.strictObject({
  roles: some(z.enum(['approver', 'operator', 'admin'])).default(['approver']),
  count: q.positiveCount.default(1).describe('how many different people must approve'),
  expires: q.positiveDuration.default(HOUR_MS),
  ask: q.duration.default(HOUR_MS).describe('how long before a timer its plan asks'),
  remind: q.positiveDuration.optional().describe('how often to remind; once, half-way, unless given'),
  notify: some(q.name).default(['operators']),
  on_timeout: z.enum(['expire', 'approve']).default('expire'),
  auto_up_to: q.count.optional().describe('a plan that changes at most this many servers needs no approval'),
});

export type ApprovalSettings = z.output<typeof approvalTerms> & { readonly auto: boolean };

const usualTerms = approvalTerms.parse({});
const approval = z.union([
  z.enum(['required', 'auto']).transform((word): ApprovalSettings => ({ ...usualTerms, auto: word === 'auto' })),
  approvalTerms.transform((terms): ApprovalSettings => ({ ...terms, auto: false })),
]);

const parameterTypes = ['text', 'number', 'count', 'bytes', 'duration', 'flag', 'service', 'servers'] as const;

const parameter = z.strictObject({
  type: z.enum(parameterTypes).default('text'),
  description: z.string().optional(),
  default: z.string().optional(),
  min: z.string().optional(),
  max: z.string().optional(),
  choices: some(z.string()).optional(),
});
export type Parameter = z.output<typeof parameter>;

export interface Branch {
  readonly when?: string;
  readonly actions: readonly DeclaredAction[];
}

function onlyGrows(branches: readonly Branch[]): boolean {
  const kinds = branches.flatMap(({ actions }) => flatten(actions)).map(({ action }) => action);
  const growth = ['turn-on', 'join', 'provision'];
  return (
    kinds.some((kind) => growth.includes(kind)) &&
    kinds.every((kind) => [...growth, 'wait', 'verify', 'notify'].includes(kind))
  );
}

function impliedPattern(event: OperationEvent, branches: readonly Branch[]): Pattern {
  if (branches.every(({ actions }) => actions.every(({ action }) => action === 'notify'))) return 'notification';
  // A start that was skipped in silence would leave the day without its servers.
  if (event.kind === 'every' || event.kind === 'cron')
    return onlyGrows(branches) ? 'periodic-compulsory' : 'periodic-customary';
  return event.kind === 'at' || event.kind === 'manual' ? 'non-periodic-customary' : 'error-recovery';
}

export const operation = z
  .strictObject({
    description: z.string().optional(),
    pattern: z.enum(patterns).optional(),
    event,
    approval: approval.prefault('required'),
    permanent: q.flag.default(false).describe('what it turns off is meant to stay off'),
    parameters: z.record(identifier, parameter).default({}),
    conditions: z.record(identifier, selection).default({}).describe('named selections of servers'),
    actions: actions.optional(),
    judgment: z
      .array(z.strictObject({ when: z.string().optional().describe('a CQL expression'), actions }))
      .min(1, 'the list is empty; add a branch')
      .optional()
      .describe('branches, tried in order'),
  })
  .refine(({ actions, judgment }) => (actions === undefined) !== (judgment === undefined), {
    error: 'an operation has actions or a judgment; give one of the two',
  })
  .transform(({ actions, judgment, pattern, ...rest }) => {
    const branches: readonly Branch[] = judgment ?? [{ actions: actions! }];
    return {
      ...rest,
      pattern: pattern ?? impliedPattern(rest.event, branches),
      branches,
      judged: judgment !== undefined,
    };
  });

export type Operation = z.output<typeof operation>;

export const actionsOf = ({ branches }: Operation): DeclaredAction[] =>
  branches.flatMap(({ actions }) => flatten(actions));
