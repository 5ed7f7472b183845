import type { Finding } from '../../knowledge/model/finding.js';
import { formatCount, formatDuration, formatNames } from '../../knowledge/model/format.js';
import type { Message } from './recent-messages.js';
import type { Rule } from './schema.js';

const LONGEST_QUOTE = 300;

/** A row of a rule's relation. `since` is when a wait began, and `id` is a storm's. */
export interface RuleRow {
  readonly rule: string;
  readonly source: string;
  readonly since?: number;
  readonly id?: string;
}

/** Which of a source's messages of one instant is most likely the one that opened the finding. */
function culprit(rule: Rule, row: RuleRow, messages: Iterable<Message>): Message | undefined {
  const {
    id: ids,
    except,
    text,
  } = 'match' in rule
    ? rule.match
    : { id: undefined, except: 'except' in rule ? rule.except : undefined, text: undefined };
  const wanted = 'all' in rule ? rule.all : 'sequence' in rule ? rule.sequence : row.id === undefined ? ids : [row.id];
  for (const message of messages) {
    const isWanted = (!wanted || wanted.includes(message.id!)) && !except?.includes(message.id!);
    if (isWanted && (text === undefined || message.text?.includes(text))) return message;
  }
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
  const message = 'after' in rule ? undefined : culprit(rule, row, messages);
  const text = message?.text?.slice(0, LONGEST_QUOTE) || undefined;
  const { id = row.id, level } = message ?? {};
  return {
    began: row.since ?? time - ('storm' in rule ? rule.storm.for : 0),
    summary: `${row.source} ${whatHappened(rule, row, message)} (rule ${row.rule})${text ? `: "${text}"` : '.'}`,
    evidence: { ...(id && { id }), ...(level && { level }), ...(text && { text }) },
  };
}
