import { createHash } from 'node:crypto';

/** A stable id for JSON-like parts. */
export function hashId(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 20);
}
