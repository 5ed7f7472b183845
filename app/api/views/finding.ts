import type { Finding } from '../../../knowledge/model/finding.js';
import { formatTime } from '../../../knowledge/model/format.js';
import type { StoredFinding } from '../../../knowledge/store/findings.js';
import { optionalTime } from '../plan-view.js';

export interface FindingView extends Omit<Finding, 'time' | 'began'> {
  readonly time: string;
  readonly began?: string;
  readonly opened: string;
  readonly closed?: string;
  readonly acknowledged_by?: string;
  readonly silenced_until?: string;
}

export function findingView({ acknowledgedBy, silencedUntil, ...finding }: StoredFinding): FindingView {
  return {
    ...finding,
    time: formatTime(finding.time),
    began: optionalTime(finding.began),
    opened: formatTime(finding.opened),
    closed: optionalTime(finding.closed),
    acknowledged_by: acknowledgedBy,
    silenced_until: (silencedUntil ?? 0) > Date.now() ? optionalTime(silencedUntil) : undefined,
  };
}
