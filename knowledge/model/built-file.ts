import { createRequire } from 'node:module';
import path from 'node:path';

export const manifestFile = createRequire(import.meta.url).resolve('headroom/package.json');

/** The path of a file of the built program, such as a thread's entry. It is the same from the source, which tests run. */
export const builtFile = (file: string): string => path.join(path.dirname(manifestFile), 'dist/program', file);
