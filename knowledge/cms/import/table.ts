import { UserError } from '../../model/user-error.js';
import { soundsSecret, type ImportedServer, type Inventory } from './inventory.js';

/** The columns of a table of servers, as the file reader takes them. Any other is a label. */
export const serverColumns = [
  { name: 'name', type: 'text', filled: true, aliases: ['server', 'hostname', 'host', 'server name', 'device'] },
  { name: 'service', type: 'text', filled: true, aliases: ['role', 'application', 'app', 'group'] },
  { name: 'address', type: 'text', aliases: ['ip', 'ip address', 'primary ip', 'fqdn'] },
  { name: 'cores', type: 'number', aliases: ['cpus', 'vcpus', 'vcpu', 'cpu cores'] },
  { name: 'memory', type: 'number', unit: 'bytes', aliases: ['ram', 'mem'] },
  { name: 'protected', type: 'boolean' },
  { name: 'aliases', type: 'text', aliases: ['alias'] },
] as const;

/** Less than this is a number of gigabytes or megabytes with its unit left off. */
const LEAST_MEMORY = 16e6;

const labelName = (header: string): string =>
  header
    .toLowerCase()
    .replace(/^labels?\./, '')
    .replace(/[^\p{L}\p{N}./-]+/gu, '_')
    .replace(/^_|_$/g, '');

export function inventoryFromRows(rows: readonly Readonly<Record<string, string | number | null>>[]): Inventory {
  const others = Object.keys(rows[0] ?? {}).filter((header) => !serverColumns.some(({ name }) => name === header));
  const labelled = others.filter((header) => !soundsSecret(header) && labelName(header) !== '');
  const twin = labelled.find((header, index) => labelled.slice(0, index).map(labelName).includes(labelName(header)));
  if (twin) throw new UserError(`Two columns would both be the label "${labelName(twin)}"; rename one.`);
  const labelNames = labelled.map(labelName);

  const servers = rows.map((row): ImportedServer => {
    const text = (column: string): string | undefined => String(row[column] ?? '').trim() || undefined;
    const number = (column: string): number | undefined => (row[column] ?? undefined) as number | undefined;
    const [name, memory] = [text('name')!, number('memory')];
    if (memory !== undefined && memory < LEAST_MEMORY) {
      const advice = 'write it like 64 GiB, or give the unit with --column memory=:GiB';
      throw new UserError(`The memory of ${name} is ${memory}, which has no unit; ${advice}.`);
    }
    return {
      name,
      service: text('service')!,
      address: text('address')?.replace(/\/\d+$/, ''),
      cores: number('cores'),
      memory,
      protected: Boolean(row.protected),
      aliases: text('aliases')
        ?.split(/[\s,;]+/)
        .filter(Boolean),
      labels: Object.fromEntries(
        labelled.flatMap((header, index) => (text(header) ? [[labelNames[index], text(header)]] : [])),
      ),
    };
  });
  return {
    servers,
    notes: others.filter(soundsSecret).map((header) => `Left out the column "${header}", which may hold secrets.`),
  };
}
