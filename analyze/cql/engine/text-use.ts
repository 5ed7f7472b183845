import { readsTexts } from '../compiler/emit-term.js';
import type { Term } from '../planner/term.js';

/** Only `compared` text needs equal strings to have equal codes. `scanned` text is only handed to functions. */
export type TextUse = 'unread' | 'scanned' | 'compared';

/** Notes in `uses` how the term uses each field. */
export function noteUses(uses: Map<number, TextUse>, term: Term, use: TextUse = 'compared'): void {
  if (term.kind === 'field' && uses.get(term.index) !== 'compared') uses.set(term.index, use);
  if (term.kind === 'call') for (const arg of term.args) noteUses(uses, arg, readsTexts(term) ? 'scanned' : 'compared');
}
