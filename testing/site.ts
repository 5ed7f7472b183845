import { parseSite } from '../knowledge/site/parse.js';
import { siteSource } from '../knowledge/site/source.js';

/** A site from YAML text (or from files by name), with one stage's keys. */
export const siteFrom = (files, part = {}, check = undefined) =>
  parseSite(siteSource(process.cwd(), typeof files === 'string' ? { 'site.yaml': files } : files), part, check);
