import type { Finding } from '../../knowledge/model/finding.js';
import { formatCount, formatDuration, formatNames } from '../../knowledge/model/format.js';
import { builtins } from '../cql/functions/builtins.js';
import { applyScalar } from '../cql/functions/scalar.js';
import { spellings } from './compile.js';
import type { Message } from './recent-messages.js';
import type { Match, Rule } from './schema.js';

const LONGEST_QUOTE = 300;

/** A row of a rule's relation. `since` is when a wait began, and `id` is a storm's. */
export interface RuleRow {
  readonly rule: string;
  readonly source: string;
  readonly since?: number;
  readonly id?: string;
}

function meets({ id: ids, except, level: levels, text: part, pattern }: Match, { id, level, text }: Message): boolean {
  return (
    (!ids || ids.includes(id!)) &&
    !except?.includes(id!) &&
    (!levels || spellings(levels).includes(level!)) &&
    (part === undefined || text?.includes(part) === true) &&
    (pattern === undefined || applyScalar(builtins.get('regexp_like')!, [text, pattern]) === true)
  );
}

/** Whether a message is one that the rule counts. */
function counts(rule: Rule, row: RuleRow, message: Message): boolean {
  if ('match' in rule) return meets(rule.match, message);
  if ('except' in rule) return message.id !== null && meets(rule, message);
  if ('storm' in rule) return message.id === row.id;
  return !('after' in rule) && meets({ id: 'all' in rule ? rule.all : rule.sequence }, message);
}

/** Which of a source's messages of one instant is most likely the one that opened the finding. */
function culprit(rule: Rule, row: RuleRow, messages: Iterable<Message>): Message | undefined {
  for (const message of messages) if (counts(rule, row, message)) return message;
  return undefined;
}

function whatHappened(rule: Rule, row: RuleRow, message: Message | undefined): string {
  if ('except' in rule) return `sent ${message?.id ?? 'a message'}, which is not among the expected ids`;
  if ('storm' in rule) {
    const { count, within, for: forMs } = rule.storm;
    return `has sent ${row.id} at least ${count} times in ${formatDuration(within)}${forMs > 0 ? `, for ${formatDuration(forMs)}` : ''}`;
  }
  const within = formatDuration(rule.within);
  if ('all' in rule) return `sent ${formatNames(rule.all)} within ${within}`;
  if ('after' in rule) return `sent ${rule.after}, and no ${rule.expect} followed within ${within}`;
  if ('sequence' in rule) return `sent ${message?.id ?? 'a message'} out of the order ${rule.sequence.join(', ')}`;
  return rule.count === 1
    ? `sent ${message?.id ?? 'a matching message'}`
    : `sent ${formatCount(rule.count, 'matching message')} within ${within}`;
}

export function describeRule(
  rule: Rule,
  row: RuleRow,
  time: number,
  messages: Iterable<Message>,
): Pick<Finding, 'began' | 'summary' | 'evidence'> {
  const message = culprit(rule, row, messages);
  const text = message?.text?.slice(0, LONGEST_QUOTE) || undefined;
  const { id = row.id, level } = message ?? {};
  return {
    began: row.since ?? time - ('storm' in rule ? rule.storm.for : 0),
    summary: `${row.source} ${whatHappened(rule, row, message)} (rule ${row.rule})${text ? `: "${text}"` : '.'}`,
    evidence: { ...(id && { id }), ...(level && { level }), ...(text && { text }) },
  };
}
