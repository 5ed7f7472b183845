import { feedsOf } from '../../analyze/site-scripts.js';
import { hasRole, type Actor } from '../../knowledge/model/actor.js';
import type { Feed } from '../../knowledge/model/results.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Database } from '../../knowledge/store/database.js';
import { lastPosition, readHoldings, readResults } from '../../knowledge/store/results.js';

export interface Delivery {
  /** A change as JSON. Of the rows that a relation starts with, only the last has a position. */
  readonly items: readonly { readonly position: number | null; readonly json: string }[];
  /** Where to go on from. */
  readonly next: number;
}

/** A position, the oldest change that is kept, or the present. */
export type Start = number | 'start' | 'now';

const mayRead = (actor: Actor, { readers }: Pick<Feed, 'readers'>): boolean =>
  hasRole(actor, 'viewer') || readers.includes(actor.name);

const itemOf = (line: string, position: number | null): Delivery['items'][number] => ({
  position,
  json: `{"position":${position},${line.slice(1)}`,
});

export const feedsFor = (actor: Actor, source: SiteSource): Feed[] =>
  [...feedsOf(source).values()].filter((feed) => mayRead(actor, feed));

/** One that the actor may not read is as good as missing. */
export function findFeed(actor: Actor, source: SiteSource, name: string): Feed {
  const feeds = feedsFor(actor, source);
  const feed = feeds.find((each) => each.name === name.toLowerCase());
  if (feed) return feed;
  const hint =
    feeds.length > 0
      ? suggest(
          name,
          feeds.map((each) => each.name),
        )
      : 'the site must PUBLISH it';
  throw new UserError(`Nothing is published to ${actor.name} as "${name}"; ${hint}`, 'missing');
}

async function holdingsOf(db: Database, actor: Actor, name: string): Promise<Delivery | undefined> {
  const { position, parts } = await readHoldings(db, name);
  if (parts.length === 0) return undefined;
  if (!parts.every((part) => mayRead(actor, part)))
    throw new UserError(`"${name}" has only just been published; try again.`, 'unavailable');
  const lines = parts.flatMap((part) => part.lines);
  return {
    items: lines.map((line, index) => itemOf(line, index === lines.length - 1 ? position : null)),
    next: position,
  };
}

/** The next changes. It never passes over lost ones in silence. */
export async function deliver(
  db: Database,
  actor: Actor,
  { name }: Feed,
  after: Start,
  limit: number,
): Promise<Delivery> {
  const held = after === 'start' && (await holdingsOf(db, actor, name));
  if (held) return held;
  // Read first, so that every position up to it is either among the chunks or gone.
  const last = await lastPosition(db, name);
  if (after === 'now') return { items: [], next: last };
  if (after !== 'start' && after > last)
    throw new UserError(`"${name}" has reached position ${last}, not ${after}; subscribe from the start.`, 'conflict');
  const chunks = after === last ? [] : await readResults(db, name, after === 'start' ? 0 : after);
  const resumes = (chunks[0]?.first ?? last + 1) - 1;
  if (after !== 'start' && resumes > after)
    throw new UserError(
      `The positions ${after + 1} to ${resumes} of "${name}" are no longer kept; go on after ${resumes}, or subscribe from the start.`,
      'conflict',
    );
  const items: Delivery['items'][number][] = [];
  let next = after === 'start' ? resumes : after;
  for (const chunk of chunks) {
    if (chunk.first > next + 1 || items.length >= limit) break;
    if (!mayRead(actor, chunk)) next = chunk.last;
    else
      for (const line of chunk.lines.slice(next + 1 - chunk.first).slice(0, limit - items.length))
        items.push(itemOf(line, ++next));
  }
  return { items, next };
}
