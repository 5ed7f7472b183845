import { fileURLToPath } from 'node:url';

/** The path of a file under dist/, such as a thread's entry. It is the same from the source, which tests run. */
export function builtFile(path: string): string {
  const dist = import.meta.url.endsWith('.ts') ? '../../dist/' : '../../';
  return fileURLToPath(new URL(dist + path, import.meta.url));
}
