import { openStates, type PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Plan } from '../../knowledge/model/plan.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import { exclusively, type Database } from '../../knowledge/store/database.js';
import { getFinding, listFindings } from '../../knowledge/store/findings.js';
import { readNeeds } from '../../knowledge/store/needs.js';
import { listNodes } from '../../knowledge/store/nodes.js';
import { addToOutbox } from '../../knowledge/store/outbox.js';
import { addPlan, listPlans, readProgress, savePlanStatus, saveProgress } from '../../knowledge/store/plans.js';
import {
  addServerChanges,
  saveServerStates,
  serverChangesSince,
  serverStatesSince,
} from '../../knowledge/store/servers.js';
import { storedShelf } from '../../knowledge/store/shelves.js';
import { controlKey, EVERYTHING } from './controls.js';
import type { LoopStore, Records } from './records.js';

/** The loop's records in SQLite or PostgreSQL. `onCommit` hears of each transaction that left something to pass on. */
export function sqlStore(database: Database, onCommit: () => void = () => {}): LoopStore {
  let openBodies = new Map<string, Plan>();

  function recordsIn(db: Database, noteNews: () => void): Records {
    return {
      shelf: (name) => storedShelf(db, name),
      send: (topic, message) => addToOutbox(db, topic, [message]).then(noteNews),
      audit: (entry) => recordAudit(db, entry),
      finding: (id) => getFinding(db, id),
      openFindings: () => listFindings(db, { state: 'open' }),
      needs: () => readNeeds(db),
      plan: async (id) => (await listPlans(db, { id }, openBodies))[0],
      async openPlans(): Promise<PlanRecord[]> {
        const open = await listPlans(db, { states: openStates }, openBodies);
        openBodies = new Map(open.map(({ plan }) => [plan.id, plan]));
        return open.reverse();
      },
      addPlan: (record) => addPlan(db, record),
      saveStatus: ({ plan, status }) => savePlanStatus(db, plan.id, status),
      progress: (plan, only) => readProgress(db, plan, only),
      saveProgress: (plan, progress) => saveProgress(db, plan, progress),
      statesSince: (revision) => serverStatesSince(db, revision),
      saveStates: (changed, removed, cause) => saveServerStates(db, changed, removed, cause).then(noteNews),
      changesSince: (position) => serverChangesSince(db, position),
      addChanges: (changes) => addServerChanges(db, changes),
      nodeHosts: async () => (await listNodes(db)).flatMap(({ host }) => host ?? []),
    };
  }

  return {
    async transact(work) {
      let hasNews = false;
      const result = await exclusively(database, 'operations', (db) => work(recordsIn(db, () => (hasNews = true))));
      if (hasNews) onCommit();
      return result;
    },
  };
}

/** Freezes every service in a store that no Headroom is using, such as one just restored. */
export async function freezeStore(db: Database, by: string, reason: string): Promise<void> {
  await storedShelf(db, 'controls').put(controlKey('freeze', EVERYTHING), {
    kind: 'freeze',
    by,
    reason,
    since: Date.now(),
  });
  await recordAudit(db, { actor: by, action: 'freeze.set', subject: EVERYTHING, reason });
}
