export const isSadf = (start: string): boolean =>
  /^(.*LINUX-RESTART.*\r?\n)*# hostname;interval;timestamp;/.test(start);

/**
 * Joins the sections of `sadf -d` into one table, with a row for each host and time, and adds `cpu` and `memory`.
 * Sections with a row for each device, whose first column is in capitals, are left out.
 */
export function sadfAsTable(text: string): string {
  const rows = new Map<string, Map<string, string>>();
  const columns = new Set(['cpu', 'memory']);
  let headers: string[] = [];
  for (const line of text.split(/\r?\n/)) {
    const [host, interval, time, ...values] = line.split(';');
    if (line.startsWith('#')) headers = values;
    // Restarts and comments have the interval -1.
    if (line.startsWith('#') || time === undefined || interval === '-1') continue;
    const isWholeCpu = headers[0] === 'CPU' && (values[0] === '-1' || values[0] === 'all');
    if (!isWholeCpu && /^([A-Z]{3,}|manufact)$/.test(headers[0] ?? '')) continue;
    const key = `${host};${time}`;
    const row = rows.getOrInsertComputed(key, () => new Map());
    for (const [index, header] of headers.entries()) {
      if (header === 'CPU' || values[index] === undefined) continue;
      const value = values[index].replace(',', '.');
      // These are the disks' transfers, not the service's transactions.
      const name = header === 'tps' ? 'disk tps' : header;
      columns.add(name);
      row.set(name, value);
      if (header === '%idle') row.set('cpu', Number.isNaN(Number(value)) ? value : (100 - Number(value)).toFixed(2));
      if (header === 'kbmemused') row.set('memory', `${value} KiB`);
    }
  }
  const lines = [...rows].map(([key, row]) => [key, ...[...columns].map((name) => row.get(name) ?? '')].join(';'));
  return [['server', 'time', ...columns].join(';'), ...lines].join('\n');
}
