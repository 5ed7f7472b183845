import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';

export const root = path.resolve(import.meta.dirname, '..');
export const serverFolders = [
  'monitor',
  'analyze',
  'plan',
  'execute',
  'workflows',
  'knowledge',
  'app',
  'scenarios',
  'bench',
];

/** Every file under the folders, less tests, relative to the root. */
export function sourceFiles(folders) {
  return folders
    .filter((folder) => existsSync(path.join(root, folder)))
    .flatMap((folder) => readdirSync(path.join(root, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && !/\.(test|fixture)\.ts$/.test(entry.name))
    .map((entry) => path.relative(root, path.join(entry.parentPath, entry.name)))
    .sort();
}
