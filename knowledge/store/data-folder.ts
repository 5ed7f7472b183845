import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { messageOf, UserError } from '../model/user-error.js';
import { isSqliteFault } from './sqlite-connection.js';

/** Makes the folder and takes it for this process. The system frees the lock however the process ends. */
export function lockDataFolder(folder: string): { release(): void } {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const lock = new DatabaseSync(path.join(folder, 'lock'));
    // With no journal on disk, the lock can be taken when the disk is full.
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => lock.close() };
  } catch (error) {
    if (isSqliteFault(error, 'busy')) {
      throw new UserError(
        `The data folder ${folder} is in use by another Headroom; stop that one, or give another --data.`,
        'conflict',
      );
    }
    throw new UserError(
      `The data folder ${folder} cannot be used (${messageOf(error)}); give a writable folder with --data.`,
    );
  }
}
