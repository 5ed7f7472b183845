import type { Finding } from '../../knowledge/model/finding.js';
import { readerName } from '../../knowledge/store/cursors.js';
import type { Database } from '../../knowledge/store/database.js';
import { readOpenFindings } from '../../knowledge/store/findings.js';
import type { Layout } from './layout.js';

/**
 * The open findings of other partitions whose subjects have moved into this one. Unless its reader takes them over, it
 * finds them again in history, and their operations run twice.
 */
export async function readMovedFindings(
  db: Database,
  layout: Layout,
  reader: string,
  partition: number,
): Promise<Finding[]> {
  const others = [...Array(layout.count).keys()].filter((other) => other !== partition);
  const open = await Promise.all(others.map((other) => readOpenFindings(db, readerName(reader, other))));
  return open.flat().filter((finding) => layout.ofFinding(finding) === partition);
}
