import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll } from 'vitest';

const made = [];
afterAll(() => made.splice(0).forEach((folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })));

/** A folder holding the given files, removed when the test file ends. */
export function scratchFolder(files = {}) {
  const folder = mkdtempSync(path.join(tmpdir(), 'headroom-test-'));
  made.push(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  }
  return folder;
}

export const exampleSite = (name) => path.resolve(import.meta.dirname, '../scenarios/sites', name);
