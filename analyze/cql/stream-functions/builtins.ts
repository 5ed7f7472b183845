import { joinFunctions } from '../id-join/functions.js';
import { errorModel } from '../noisy/error-model.js';
import { likelyMatches } from '../noisy/likely-matches.js';
import { suppress } from '../suppression/suppress.js';
import type { StreamFunctionDefinition } from './definition.js';

/** The stream functions that every engine has, by lower-case name. */
export const builtinStreamFunctions: Readonly<Record<string, StreamFunctionDefinition>> = {
  likely_matches: likelyMatches,
  error_model: errorModel,
  suppress,
  ...joinFunctions(),
};
