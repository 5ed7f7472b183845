import type { Feed } from '../knowledge/model/results.js';
import { DAY_MS } from '../knowledge/model/time.js';
import type { SiteSource } from '../knowledge/site/source.js';
import type { Script } from './cql/language/ast.js';
import { parseScript } from './cql/language/parse.js';

const PUBLISHED_FOR_MS = DAY_MS;

export const cqlFiles = ({ files }: SiteSource): Record<string, string> =>
  Object.fromEntries(Object.entries(files).filter(([file]) => /\.cql$/i.test(file)));

const scripts = new WeakMap<SiteSource, Script>();

/** All of a loaded site's CQL files as one. */
export function siteScript(source: SiteSource): Script {
  if (!scripts.has(source)) {
    const all = Object.entries(cqlFiles(source)).map(([file, text]) => parseScript({ text, file }));
    scripts.set(source, {
      statements: all.flatMap(({ statements }) => statements),
      publications: all.flatMap(({ publications }) => publications),
      drops: all.flatMap(({ drops }) => drops),
    });
  }
  return scripts.get(source)!;
}

/** The site's stored tables and published queries, by name in lower case. */
export function feedsOf(source: SiteSource): Map<string, Feed> {
  const { statements, publications } = siteScript(source);
  const feeds = new Map<string, Feed>();
  for (const statement of statements) {
    const name = statement.name.text.toLowerCase();
    if (statement.kind === 'table' && statement.keep) feeds.set(name, { name, readers: [], keepMs: statement.keep });
  }
  for (const { name: given, readers, keep } of publications) {
    const name = given.text.toLowerCase();
    feeds.set(name, { name, readers, keepMs: feeds.get(name)?.keepMs ?? keep ?? PUBLISHED_FOR_MS });
  }
  return feeds;
}
