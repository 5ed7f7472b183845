import type { Statement } from '../../analyze/cql/language/ast.js';
import { cqlFiles, siteScript } from '../../analyze/site-scripts.js';
import type { SiteSource } from '../../knowledge/site/source.js';

export const hasOwnQueries = (source: SiteSource): boolean => Object.keys(cqlFiles(source)).length > 0;

/** The statements in a loaded site's own files. */
export const siteStatements = (source: SiteSource): readonly Statement[] => siteScript(source).statements;
