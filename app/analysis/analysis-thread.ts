import { capacityAnalysis } from './capacity-analysis.js';
import { followLog } from './follow.js';
import { Upkeep } from './upkeep.js';

await followLog(capacityAnalysis, (db, log) => {
  const upkeep = new Upkeep(db, log);
  return ({ rowsRead, timeline }) => upkeep.step(Date.now(), rowsRead, timeline.site?.history);
});
