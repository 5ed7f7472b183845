export { batchFromRows, DictionaryBuilder, rowsOf } from './batch.js';
export type { Batch, Column, Row, TextColumn, Value } from './batch.js';
export { Engine } from './engine.js';
export { CqlError, EngineError } from './error.js';
export { isGranted, type Claim, type Grant, type IdRegistry } from './id-join/registry.js';
export { SharedJoins, type SavedJoins } from './id-join/shared-joins.js';
export type * from './stream-functions/definition.js';
export type * from './types.js';
