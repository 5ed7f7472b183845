export { batchFromRows, DictionaryBuilder, rowsOf } from './batch.js';
export type { Batch, Column, Row, TextColumn, Value } from './batch.js';
export { Engine } from './engine.js';
export { CqlError, EngineError } from './error.js';
export type * from './stream-functions/definition.js';
export type * from './types.js';
