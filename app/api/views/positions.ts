import { z } from 'zod';
import { pageQuery, type Page } from '../route.js';

export const positionQuery = { limit: pageQuery.limit, after: z.coerce.number().int().min(0).default(0) };

export type CountedPage<Item> = Page<Item> & { readonly total: number };

/** `after` counts the items to skip, since an order by live figures has no stable key to continue from. */
export function pageAt<Item>(
  items: readonly Item[],
  { after, limit }: { after: number; limit: number },
): CountedPage<Item> {
  const end = after + limit;
  return { items: items.slice(after, end), next: end < items.length ? String(end) : null, total: items.length };
}
