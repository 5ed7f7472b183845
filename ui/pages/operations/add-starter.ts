const STARTER_INDENT = '  ';

/** The text with a starter's entries added to its operations, under names that are free, and the line of the first. */
export function addStarter(text: string, starter: string): { text: string; line: number } {
  const lines =
    text.trim() === ''
      ? []
      : text
          .replace(/^operations: *\{ *\}/m, 'operations:')
          .trimEnd()
          .split('\n');
  const isHeading = (line: string): boolean => line.startsWith('operations:');
  if (!lines.some(isHeading)) lines.push(...(lines.length > 0 ? [''] : []), 'operations:');
  const start = lines.findIndex(isHeading) + 1;
  const sibling = lines.slice(start).find((line) => /^\s*[^\s#]/.test(line));
  const indent = /^ +/.exec(sibling ?? '')?.[0] ?? STARTER_INDENT;

  function freeName(name: string, copy = 1): string {
    const candidate = copy > 1 ? `${name}-${copy}` : name;
    return lines.some((line) => line.startsWith(`${indent}${candidate}:`)) ? freeName(name, copy + 1) : candidate;
  }
  const added = starter
    .trimEnd()
    .split('\n')
    .map(
      (line) => line && indent + line.slice(STARTER_INDENT.length).replace(/^[^\s#:]+(?=:)/, (name) => freeName(name)),
    );

  lines.splice(start, 0, ...added, ...(start < lines.length ? [''] : []));
  return { text: `${lines.join('\n')}\n`, line: start + 1 };
}
