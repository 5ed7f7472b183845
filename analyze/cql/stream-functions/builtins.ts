import type { StreamFunctionDefinition } from './definition.js';

/** The stream functions that every engine has, by lower-case name. */
export const builtinStreamFunctions: Readonly<Record<string, StreamFunctionDefinition>> = {};
