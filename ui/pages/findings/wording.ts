import type { FindingView } from '../../../app/api/types.js';
import { sentences, words } from '../../lib/quantities.js';
import { duration } from '../../lib/time.js';

export function titleOf({ kind, server, service, source }: FindingView): string {
  const subject = kind === 'resemblance' ? service : (server ?? source ?? service);
  return subject ? `${words(kind)} on ${subject}` : words(kind);
}

/** A summary speaks in the present tense, so a closed finding's is given only as a quotation. */
export function wordingOf(finding: FindingView): { first: string; rest: string } {
  const { summary, opened, closed } = finding;
  if (!closed) return sentences(summary);
  const lasted = duration(Date.parse(closed) - Date.parse(opened));
  return { first: `${titleOf(finding)} ended after ${lasted}.`, rest: `Its last report was: “${summary}”` };
}
