import { mkdirSync } from 'node:fs';
import path from 'node:path';
import Libsql from 'libsql';
import { messageOf, UserError } from '../model/user-error.js';

/** Makes the folder and takes it for this process. The system frees the lock however the process ends. */
export function lockDataFolder(folder: string): { release(): void } {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const lock = new Libsql(path.join(folder, 'lock'));
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return { release: () => void lock.close() };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'SQLITE_BUSY') {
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
