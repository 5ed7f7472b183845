import { idIn, MAX_TEXT_LENGTH, type Message } from './line.js';

const LEVELS = ['critical', 'critical', 'critical', 'error', 'warning', 'info', 'info', 'debug'];
const RFC_5424 = /^1 (\S+) (\S+) (\S+) \S+ (\S+) /;
const STRUCTURED_DATA = /^(?:-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+) ?/s;
const RFC_3164 = /^(?:[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d|(\d{4}-\d\d-\d\dT\S+)) (?:([\w.:-]*\w) )?/;
const TAG = /^([\w./-]{1,48})(?:\[\d+\])?: ?/;

const present = (field: string | undefined): string | undefined => (field === '-' ? undefined : field?.slice(0, 256));

/** Reads RFC 5424 or RFC 3164. The latter's time has no year and no zone, so such a message is stamped on arrival. */
export function parseSyslog(frame: string, peer: string, now: number): Message {
  const [priority = '', number = '13'] = /^<(\d{1,3})>/.exec(frame) ?? [];
  const rest = frame.slice(priority.length).trimEnd();
  const modern = RFC_5424.exec(rest);
  const [header = '', time, host] = modern ?? RFC_3164.exec(rest) ?? [];
  const body = rest.slice(header.length);
  const tag = modern ? undefined : TAG.exec(body);
  const text = (modern ? body.replace(STRUCTURED_DATA, '') : body.slice(tag?.[0].length))
    .replace(/^\uFEFF/, '')
    .trimStart();
  const written = /(Z|[+-]\d\d:\d\d)$/.test(time ?? '') ? Date.parse(time!) : NaN;
  return {
    time: Number.isNaN(written) ? now : written,
    source: present(host) ?? peer,
    id: present(modern?.[4]) ?? idIn(text) ?? present(modern?.[3] ?? tag?.[1]) ?? null,
    level: LEVELS[Number(number) % 8]!,
    text: text.slice(0, MAX_TEXT_LENGTH),
  };
}

export const MAX_FRAME_BYTES = 65_536;

/** Splits a TCP stream framed by octet counts or by line ends. Gives the whole frames, and the bytes left over. */
export function splitFrames(bytes: Buffer): { frames: string[]; rest: Buffer } {
  const frames: string[] = [];
  let at = 0;
  while (at < bytes.length) {
    const [prefix, count] = /^([1-9]\d{0,8}) (?=<|$)/.exec(bytes.toString('latin1', at, at + 11)) ?? [];
    const start = at + (prefix?.length ?? 0);
    const end = prefix ? start + Number(count) : bytes.indexOf(10, at);
    if ((end < 0 ? bytes.length : end) - start > MAX_FRAME_BYTES) {
      // The frames before it are given first.
      if (at > 0) break;
      throw new Error(`a message is over ${MAX_FRAME_BYTES} bytes`);
    }
    if (end < 0 || end > bytes.length) break;
    if (end > start) frames.push(bytes.toString('utf8', start, end));
    at = prefix ? end : end + 1;
  }
  return { frames, rest: bytes.subarray(at) };
}
