import { readerName } from '../../knowledge/store/cursors.js';
import { atomically, type Database } from '../../knowledge/store/database.js';
import { listFindings, markFinding } from '../../knowledge/store/findings.js';
import type { Layout } from './layout.js';

/**
 * Makes a reader the owner of the open findings whose subjects have moved into its partition, and gives their ids.
 * It would otherwise find them again in history, and their operations would run twice.
 */
export async function takeMovedFindings(
  store: Database,
  layout: Layout,
  reader: string,
  partition: number,
): Promise<Set<string>> {
  const moved = new Set<string>();
  if (layout.count === 1) return moved;
  await atomically(store, async (db) => {
    for (let other = 0; other < layout.count; other++) {
      if (other === partition) continue;
      for (const finding of await listFindings(db, { state: 'open', owner: readerName(reader, other) })) {
        if (layout.ofFinding(finding) !== partition) continue;
        await markFinding(db, finding.id, { owner: readerName(reader, partition) });
        moved.add(finding.id);
      }
    }
  });
  return moved;
}
