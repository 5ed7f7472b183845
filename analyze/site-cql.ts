import type { PlacedFault } from '../knowledge/site/documents.js';
import { capacityQueries } from './capacity/queries.js';

import type { Budget, CqlError, Engine } from './cql/index.js';
import { analysisEngine } from './engine.js';
import { compileRules } from './messages/compile.js';
import { cqlFiles } from './site-scripts.js';
import { storageFaults } from './site-storage-checks.js';
import type { AnalyzeSite } from './site.js';
import { Statements, streamDeclarations } from './statements.js';

/** A query of the site's that takes more is suspended, so that it cannot hold up the rest of the analysis. */
const BUDGET: Budget = { bytes: 256e6, cpuShare: 0.2, burstMs: 10_000 };

export const registerSiteCql = (statements: Statements, site: AnalyzeSite): CqlError[] =>
  statements.trySet('site', cqlFiles(site.source), (file) => ({
    file,
    refuseUnbounded: true,
    leavesDrops: true,
    budget: BUDGET,
  }));

/** Compiles the site's own CQL beside the generated queries, which it may read. */
export function compileSiteCql(site: AnalyzeSite): { engine: Engine; errors: CqlError[] } {
  const engine = analysisEngine();
  const statements = new Statements(engine);
  statements.set('generated', {
    ...streamDeclarations(),
    ...capacityQueries(site),
    ...compileRules(site.rules).statements,
  });
  return { engine, errors: registerSiteCql(statements, site) };
}

export const placedFault = ({ file, line, column, reason, suggestion }: CqlError): PlacedFault => ({
  file: file!,
  line,
  column,
  message: `${reason}; ${suggestion}`,
});

export function siteCqlFaults(site: AnalyzeSite): PlacedFault[] {
  const { engine, errors } = compileSiteCql(site);
  return (errors.length > 0 ? errors : [...storageFaults(site, engine)]).map(placedFault);
}
