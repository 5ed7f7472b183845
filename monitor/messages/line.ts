export type Message = {
  readonly time: number;
  readonly source: string;
  readonly id: string | null;
  readonly level: string | null;
  readonly text: string;
};

export const MAX_TEXT_LENGTH = 8192;

const levels = new Map(
  Object.entries({
    debug: 'trace debug',
    info: 'info information informational notice',
    warning: 'warn warning',
    error: 'err error severe',
    critical: 'crit critical alert emerg emergency fatal panic',
  }).flatMap(([level, words]) => words.split(' ').map((word) => [word, level] as const)),
);

/** One of debug, info, warning, error and critical; a word that is none of their synonyms is kept. */
export const levelNamed = (word: string): string => levels.get(word.toLowerCase()) ?? word.toLowerCase();

const WORDS = [...levels.keys()].join('|');
const LEVEL = new RegExp(String.raw`\b(${WORDS.toUpperCase()})\b|(?:\[(?:\w+:)?|\blevel="?)(${WORDS})\b`);
/** Message numbers such as ORA-00600, KFCA00100-E and SQL0911N. */
const MESSAGE_ID = /\b[A-Z]{2,8}-?\d{4,6}(?:-?[A-Z])?\b/;
const ZONED_TIME = /^\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d))/;

export const idIn = (text: string): string | null => MESSAGE_ID.exec(text.slice(0, 500))?.[0] ?? null;

function fieldsOf(line: string): Record<string, unknown> {
  try {
    return line.startsWith('{') ? (JSON.parse(line) as Record<string, unknown>) : {};
  } catch {
    return {};
  }
}

/** The levels that pino and Bunyan write as 10, 20 and so on. */
const NUMBERED_LEVELS = ['debug', 'debug', 'debug', 'info', 'warning', 'error', 'critical'];

/** A log line as a message. Its own time is used only if it has an offset, since a wrong zone would make it late. */
export function messageFromLine(line: string, source: string, now: number, findId = idIn): Message {
  const fields = fieldsOf(line);
  const field = (...names: string[]): string | undefined =>
    names.map((name) => fields[name]).find((value) => typeof value === 'string');
  const [, capitals, marked] = LEVEL.exec(line.slice(0, 200)) ?? [];
  const level =
    typeof fields.level === 'number'
      ? NUMBERED_LEVELS[fields.level / 10]
      : (field('level', 'severity') ?? capitals ?? marked);
  const written = Date.parse(ZONED_TIME.exec(field('time', 'timestamp', '@timestamp', 'ts') ?? line)?.[1] ?? '');
  return {
    time: written <= now ? written : now,
    source,
    id: field('message_id', 'msgid', 'event_id', 'event', 'code') ?? findId(line),
    level: level === undefined ? null : levelNamed(level),
    text: line.slice(0, MAX_TEXT_LENGTH),
  };
}
