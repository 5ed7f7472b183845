export const MAX_SERVERS = 1_000_000;

const RANGE = /\[(\d+)-(\d+)\]/;

/** How many names a pattern such as `web[01-40]` stands for; zero or less if a range runs backwards. */
export function rangeSize(pattern: string): number {
  const ranges = [...pattern.matchAll(new RegExp(RANGE, 'g'))];
  return ranges.reduce((size, [, first, last]) => size * Math.max(0, Number(last) - Number(first) + 1), 1);
}

export function expandRange(pattern: string): string[] {
  const match = RANGE.exec(pattern);
  if (!match) return [pattern];
  const first = match[1]!;
  const head = pattern.slice(0, match.index);
  const tails = expandRange(pattern.slice(match.index + match[0].length));
  const names: string[] = [];
  for (let n = Number(first); n <= Number(match[2]); n++) {
    for (const tail of tails) names.push(head + String(n).padStart(first.length, '0') + tail);
  }
  return names;
}

/** Sorted so that web2 comes before web10, whatever the machine's locale. */
export function inNaturalOrder(names: Iterable<string>): string[] {
  const keyed = Array.from(names, (name) => ({ name, key: name.replace(/\d+/g, (n) => n.padStart(16, '0')) + name }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ name }) => name);
}
