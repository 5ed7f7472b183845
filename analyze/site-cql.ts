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

interface Compiled {
  readonly engine: Engine;
  readonly errors: CqlError[];
}

function compileBeside(generated: Readonly<Record<string, string>>, site: AnalyzeSite): Compiled {
  const engine = analysisEngine();
  const statements = new Statements(engine);
  statements.set('generated', { ...streamDeclarations(), ...generated });
  return { engine, errors: registerSiteCql(statements, site) };
}

/** For a site that has passed its checks. */
export const readsGenerated = (site: AnalyzeSite): boolean => compileBeside({}, site).errors.length > 0;

/** Compiles the site's own CQL, and the generated queries too if it reads one, or takes the name of one. */
export function compileSiteCql(site: AnalyzeSite): Compiled {
  const generated = { ...capacityQueries(site), ...compileRules(site.rules).statements };
  const alone = compileBeside({}, site);
  const clashes = alone.engine.list().some(({ name }) => Object.hasOwn(generated, name.toLowerCase()));
  return clashes || alone.errors.length > 0 ? compileBeside(generated, site) : alone;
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
