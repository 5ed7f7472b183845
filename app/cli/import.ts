import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { rowsOf } from '../../analyze/cql/batch.js';
import { importAnsible } from '../../knowledge/cms/import/ansible.js';
import { requireWithinLimit, type Inventory } from '../../knowledge/cms/import/inventory.js';
import { importNetBox, type NetBoxOptions } from '../../knowledge/cms/import/netbox.js';
import { IMPORT_HEADING, siteYaml } from '../../knowledge/cms/import/site-yaml.js';
import { inventoryFromRows, serverColumns } from '../../knowledge/cms/import/table.js';
import { formatCount } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { readFileBatches } from './files.js';
import { printable } from './output.js';

interface Options {
  readonly output?: string;
  readonly column?: string[];
  readonly service?: string[];
  readonly label?: string[];
  readonly filter?: string[];
  readonly only?: NetBoxOptions['only'];
}

/** By way of a hidden file, so that a running Headroom never loads half of it. */
function replace(file: string, text: string): void {
  try {
    if (existsSync(file) && !readFileSync(file, 'utf8').includes(IMPORT_HEADING)) {
      throw new Error('it exists, and no import wrote it; name another file');
    }
    const next = path.join(path.dirname(file), `.${path.basename(file)}.next`);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(next, text);
    renameSync(next, file);
  } catch (error) {
    throw new UserError(`${file} was not written: ${messageOf(error)}.`);
  }
}

function deliver({ servers, notes }: Inventory, output: string | undefined): void {
  for (const note of notes) console.error(printable(note));
  const text = siteYaml(servers);
  if (output === undefined) return void process.stdout.write(text);
  replace(output, text);
  console.error(`Wrote ${formatCount(new Set(servers.map(({ name }) => name)).size, 'server')} to ${output}.`);
}

export async function fromCsv(file: string, { column, output }: Options): Promise<void> {
  const batches = [];
  let count = 0;
  for await (const batch of readFileBatches(file, serverColumns, { mappings: column, keepOthers: true })) {
    requireWithinLimit((count += batch.length));
    batches.push(batch);
  }
  deliver(inventoryFromRows(batches.flatMap(rowsOf)), output);
}

export function fromAnsible(file: string, { service, label, output }: Options): void {
  deliver(importAnsible(file, { services: service, labels: label }), output);
}

export async function fromNetBox(url: string, { service, filter, only, output }: Options): Promise<void> {
  const token = process.env.NETBOX_TOKEN?.trim();
  deliver(await importNetBox(url, { token, filters: filter, services: service, only }), output);
}
