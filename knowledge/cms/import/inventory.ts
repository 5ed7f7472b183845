import { UserError } from '../../model/user-error.js';

export interface ImportedServer {
  readonly name: string;
  readonly service: string;
  readonly address?: string;
  readonly cores?: number;
  /** In bytes. */
  readonly memory?: number;
  readonly protected?: boolean;
  readonly aliases?: readonly string[];
  readonly labels: Readonly<Record<string, string>>;
}

export interface Inventory {
  readonly servers: readonly ImportedServer[];
  /** What was left out, and why. */
  readonly notes: readonly string[];
}

const MAX_IMPORTED = 100_000;

export function requireWithinLimit(count: number): void {
  if (count <= MAX_IMPORTED) return;
  throw new UserError(`An import takes up to ${MAX_IMPORTED} servers; import a part at a time.`, 'too-large');
}

/** A site is kept in version control, so these never become labels. */
export const soundsSecret = (name: string): boolean =>
  /pass(word|wd|phrase)?([^a-z]|$)|pwd|secret|token|credential|community|(api|private|access).?key/i.test(name);
