import type { Statement } from '../../analyze/cql/language/ast.js';
import { parseStatements } from '../../analyze/cql/language/parse.js';
import type { SiteSource } from '../../knowledge/site/source.js';

const isCqlFile = (file: string): boolean => /\.cql$/i.test(file);

export const hasOwnQueries = ({ files }: SiteSource): boolean => Object.keys(files).some(isCqlFile);

/** The statements in a loaded site's own files. */
export const siteStatements = ({ files }: SiteSource): Statement[] =>
  Object.entries(files).flatMap(([file, text]) => (isCqlFile(file) ? parseStatements({ text, file }) : []));
