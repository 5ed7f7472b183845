import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { hashId } from '../model/hash.js';
import { UserError } from '../model/user-error.js';

/** A site's text. It is logged whole, so every thread and node parses the same revision. */
export interface SiteSource {
  readonly root: string;
  readonly revision: string;
  /** The YAML, CQL and calendar files, by path from the root. */
  readonly files: Readonly<Record<string, string>>;
}

export const MAX_SITE_BYTES = 20_000_000;
export const isSiteFile = (name: string): boolean => /\.(ya?ml|cql|ics)$/i.test(name);
export const isScenarioTest = (name: string): boolean => /\.test\.ya?ml$/i.test(name);

export function siteSource(root: string, files: Readonly<Record<string, string>>): SiteSource {
  const sorted = Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1));
  return { root, files: Object.fromEntries(sorted), revision: hashId(sorted).slice(0, 12) };
}

// Hidden entries are editors' swap files, version control, and the inner copies of a mounted ConfigMap.
function* siteFilesUnder(folder: string): Generator<{ file: string; size: number }> {
  for (const name of readdirSync(folder)) {
    if (name.startsWith('.') || name === 'node_modules') continue;
    const file = path.join(folder, name);
    const stats = statSync(file, { throwIfNoEntry: isSiteFile(name) });
    if (stats?.isDirectory()) yield* siteFilesUnder(file);
    else if (stats && isSiteFile(name)) yield { file, size: Number(stats.size) };
  }
}

export function readSiteSource(folder: string): SiteSource {
  const root = path.resolve(folder);
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(
      `${folder} is not a folder; name the site's folder, or make one with "headroom init".`,
      'missing',
    );
  }
  const files: Record<string, string> = {};
  let total = 0;
  for (const { file, size } of siteFilesUnder(root)) {
    total += size;
    if (total > MAX_SITE_BYTES) {
      throw new UserError(
        `The files in ${folder} pass ${MAX_SITE_BYTES / 1e6} MB; keep data outside the site.`,
        'too-large',
      );
    }
    files[path.relative(root, file)] = new TextDecoder().decode(readFileSync(file));
  }
  if (Object.keys(files).length === 0) {
    throw new UserError(`${folder} holds no .yaml or .cql file; make a site with "headroom init".`, 'missing');
  }
  return siteSource(root, files);
}
