import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { formatNames } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { isSiteFile } from '../../knowledge/site/source.js';
import { schemaText } from './schema.js';
import { SCHEMA_FILE, schemaLine, starterFiles, watchingOperations } from './starter-site.js';

function requireNoSite(folder: string): void {
  let present: string[] = [];
  try {
    present = readdirSync(folder).filter((name) => !name.startsWith('.') && (isSiteFile(name) || name === SCHEMA_FILE));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      throw new UserError(`${folder} cannot be used as a folder: ${messageOf(error)}`);
  }
  if (present.length > 0)
    throw new UserError(`${folder} already holds ${formatNames(present)}; choose a new or empty folder.`, 'conflict');
}

async function discoveredFiles(url: string, tokenEnv: string | undefined): Promise<Record<string, string>> {
  const { discoverSite } = await import('../../monitor/prometheus/discover.js');
  const site = await discoverSite(tokenEnv === undefined ? url : { url, token: { env: tokenEnv } });
  return { 'site.yaml': schemaLine + site, 'operations.yaml': schemaLine + watchingOperations };
}

export async function init(
  folder: string,
  { prometheus, tokenEnv }: { prometheus?: string; tokenEnv?: string },
): Promise<void> {
  requireNoSite(folder);
  const files = {
    ...(prometheus === undefined ? starterFiles : await discoveredFiles(prometheus, tokenEnv)),
    [SCHEMA_FILE]: schemaText(),
  };
  try {
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(path.join(folder, name), text, { flag: 'wx' });
  } catch (error) {
    throw new UserError(`The site cannot be written to ${folder}: ${messageOf(error)}`);
  }
  console.log(`Wrote ${formatNames(Object.keys(files))} to ${folder}, in shadow mode. Edit them, then:`);
  for (const command of ['check', 'up']) console.log(`  headroom ${command} ${folder}`);
}
