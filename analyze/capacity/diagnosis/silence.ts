import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import { formatDuration, formatTime } from '../../../knowledge/model/format.js';
import type { AnalyzeService } from '../../site.js';
import type { FaultKind, Verdict } from './verdict.js';

export const silentKind: FaultKind = { kind: 'silent', headline: 'Samples have stopped', patience: 3 };

export const silenceLimit = ({ detection, interval }: AnalyzeService): number =>
  detection.silent_after ?? Math.max(6 * interval, 120_000);

/** `last` is the time of the server's latest sample; `listening` is since when Headroom could have heard one. */
export function judgeSilence(
  { state }: FleetServer,
  service: AnalyzeService,
  last: number | undefined,
  listening: number,
  time: number,
  isOpen: boolean,
): Verdict {
  if (state.power !== 'on' || !state.ready || state.maintenance || service.metrics === 'none') {
    return isOpen && state.power === 'unknown' && !(last! > listening) ? 'unknown' : 'clear';
  }
  const quietMs = time - Math.max(last ?? -Infinity, state.since, listening);
  if (quietMs < silenceLimit(service)) {
    if (isOpen && !(last! > Math.max(state.since, listening))) return 'unknown';
    return quietMs > silenceLimit(service) / 2 ? 'suspect' : 'clear';
  }
  const began = last ?? time - quietMs;
  const detail =
    last === undefined
      ? `it should be on, and has sent nothing in ${formatDuration(quietMs)}.`
      : `it should be on, and its last sample was ${formatDuration(time - last)} ago.`;
  return { began, detail, evidence: { last_sample: last === undefined ? null : formatTime(last) }, severity: quietMs };
}
