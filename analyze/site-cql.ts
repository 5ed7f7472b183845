import type { SiteFault } from '../knowledge/site/schema.js';
import { capacityQueries } from './capacity/queries.js';

import type { Budget, CqlError } from './cql/index.js';
import { analysisEngine } from './engine.js';
import { compileRules } from './messages/compile.js';
import type { AnalyzeSite } from './site.js';
import { Statements, streamDeclarations } from './statements.js';

/** A query of the site's that takes more is suspended, so that it cannot hold up the rest of the analysis. */
const BUDGET: Budget = { bytes: 256e6, cpuShare: 0.2, burstMs: 10_000 };

const cqlFiles = ({ source }: AnalyzeSite): Record<string, string> =>
  Object.fromEntries(Object.entries(source.files).filter(([file]) => /\.cql$/i.test(file)));

export const registerSiteCql = (statements: Statements, site: AnalyzeSite): CqlError[] =>
  statements.trySet('site', cqlFiles(site), (file) => ({ file, refuseUnbounded: true, budget: BUDGET }));

/** Compiles the site's own CQL beside the generated queries, which it may read. */
export function siteCqlFaults(site: AnalyzeSite): SiteFault[] {
  const statements = new Statements(analysisEngine());
  statements.set('generated', {
    ...streamDeclarations(),
    ...capacityQueries(site),
    ...compileRules(site.rules).statements,
  });
  return registerSiteCql(statements, site).map(({ file, line, column, reason, suggestion }) => ({
    file: file!,
    line,
    column,
    message: `${reason}; ${suggestion}`,
  }));
}
