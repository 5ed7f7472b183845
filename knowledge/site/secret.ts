import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { messageOf, UserError } from '../model/user-error.js';

/** Where a secret is kept. Only this reference is stored, logged or sent to Temporal. */
export const secret = z.union([z.strictObject({ env: z.string() }), z.strictObject({ file: z.string() })], {
  error: (issue) =>
    issue.input === undefined
      ? undefined
      : 'a secret is not written in the site; write { env: NAME } or { file: PATH }',
});
export type Secret = z.output<typeof secret>;

/** A setting that may be written out, or kept as a secret. */
export const textOrSecret = z.union([z.string(), secret]);

export async function readSecret(reference: Secret | string, siteRoot: string): Promise<string> {
  if (typeof reference === 'string') return reference;
  if ('env' in reference) {
    const value = process.env[reference.env];
    if (!value)
      throw new UserError(`The environment variable ${reference.env} is not set; set it where Headroom runs.`);
    return value;
  }
  try {
    return (await readFile(path.resolve(siteRoot, reference.file), 'utf8')).replace(/^\uFEFF|\r?\n$/g, '');
  } catch (error) {
    throw new UserError(`The secret file ${reference.file} cannot be read: ${messageOf(error)}`);
  }
}
