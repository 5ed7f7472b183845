import { capacityAggregates } from './capacity/statistics/aggregates.js';
import { Engine, type EngineOptions } from './cql/index.js';
import { messageAggregates, messageFunctions } from './messages/functions.js';

/** An engine with the functions that generated queries call, and that users' queries may. */
export const analysisEngine = (options: EngineOptions = {}, onNews?: () => void): Engine =>
  new Engine({
    ...options,
    aggregates: { ...capacityAggregates(onNews), ...messageAggregates },
    functions: messageFunctions,
  });
