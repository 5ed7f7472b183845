import { capacityAnalysis } from './capacity-analysis.js';
import { followLog } from './follow.js';
import { Upkeep } from './upkeep.js';

await followLog(capacityAnalysis, (db, log, partition) => {
  const upkeep = new Upkeep(db, log, partition);
  return ({ rowsRead, timeline }) => upkeep.step(Date.now(), rowsRead, timeline.site?.history);
});
