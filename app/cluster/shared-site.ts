import type { SiteSource } from '../../knowledge/site/source.js';
import type { Database } from '../../knowledge/store/database.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';

const MOST_REMEMBERED = 500;

/** The site in force on every node. It is small, since each node reads it twice a second. */
export interface Edition {
  readonly revision: string;
  readonly partitions: number;
}

export const readEdition = async (db: Database): Promise<Edition | undefined> =>
  (await readSnapshot<Edition>(db, 'site/edition'))?.value;

export const readSharedSource = async (db: Database): Promise<SiteSource | undefined> =>
  (await readSnapshot<SiteSource>(db, 'site/source'))?.value;

const readPast = async (db: Database): Promise<string[]> =>
  (await readSnapshot<string[]>(db, 'site/past'))?.value ?? [];

/** Call it in a transaction. */
export async function shareSite(db: Database, source: SiteSource, partitions: number): Promise<void> {
  const { revision } = source;
  await saveSnapshot(db, 'site/source', source);
  await saveSnapshot(db, 'site/edition', { revision, partitions } satisfies Edition);
  await saveSnapshot(db, 'site/past', [...new Set([revision, ...(await readPast(db))])].slice(0, MOST_REMEMBERED));
}

export const noteFolder = (db: Database, node: string, revision: string): Promise<void> =>
  saveSnapshot(db, `site/folder/${node}`, revision);

/** Whether a starting node's folder holds an edit. One that is merely out of date must not undo the others' edits. */
export async function isFolderNews(db: Database, node: string, revision: string): Promise<boolean> {
  const earlier = await readSnapshot<string>(db, `site/folder/${node}`);
  return earlier ? earlier.value !== revision : !(await readPast(db)).includes(revision);
}
