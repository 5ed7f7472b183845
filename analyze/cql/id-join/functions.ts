import type { Value } from '../batch.js';
import type { StreamFunctionDefinition } from '../stream-functions/definition.js';
import type { MemoryPart } from '../types.js';
import { BYTES_AN_ID, bytesAWaitingRow, IdJoin } from './id-join.js';
import { joinSettings, type JoinSettings } from './settings.js';

type MakeJoin = (settings: JoinSettings, emit: (values: readonly Value[]) => void) => IdJoin;

/** `JOIN_ONCE` and `UNMATCHED`. Without `makeHosted`, they keep their ids in memory. */
export function joinFunctions(makeHosted?: MakeJoin): Record<'join_once' | 'unmatched', StreamFunctionDefinition> {
  const giving = (gives: JoinSettings['gives']): StreamFunctionDefinition => ({
    inputs: 2,
    takesLateRows: true,
    plan(call) {
      const settings = joinSettings(call, gives);
      const memory: MemoryPart[] = [{ growth: 'rate', bytes: bytesAWaitingRow(settings), per: 'each row that waits' }];
      if (!makeHosted) memory.push({ growth: 'rate', bytes: BYTES_AN_ID, per: 'each id that is remembered' });
      return {
        columns: settings.columns,
        memory,
        create: (emit) => makeHosted?.(settings, emit) ?? new IdJoin(settings, emit),
      };
    },
  });
  return { join_once: giving('joined'), unmatched: giving('unmatched') };
}
