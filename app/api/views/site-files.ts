import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { hashId } from '../../../knowledge/model/hash.js';
import { messageOf, UserError } from '../../../knowledge/model/user-error.js';
import type { PlacedFault } from '../../../knowledge/site/documents.js';
import { SiteError } from '../../../knowledge/site/parse.js';
import { isSiteFile, MAX_SITE_BYTES, readSiteSource, siteSource } from '../../../knowledge/site/source.js';
import { parseWholeSite } from '../../../workflows/loop/site.js';

export interface SiteFile {
  readonly file: string;
  /** With plain line ends and no byte-order mark; saving puts back what the file had. Empty for a new file. */
  readonly text: string;
  /** Of the file as it is on disk. A save must name it. */
  readonly revision: string;
  readonly exists: boolean;
  /** Why it cannot be saved from here. */
  readonly readOnly: string | null;
}

export interface EditReview {
  /** Of the whole site, were the edit saved. */
  readonly faults: readonly PlacedFault[];
  /** For `patch -p1` in the site's folder; empty when nothing changes. */
  readonly diff: string;
  readonly revision: string;
}

const BYTE_ORDER_MARK = '\uFEFF';
const DIFF_TIME_LIMIT_MS = 2000;

function locate(root: string, file: string): string {
  const isPlain = (part: string): boolean => /^[^.\\\p{Cc}][^\\\p{Cc}]{0,199}$/u.test(part) && part !== 'node_modules';
  if (!file.split('/').every(isPlain) || !isSiteFile(file)) {
    throw new UserError(
      `"${file}" is not a site file; name a .yaml, .cql or .ics file within the site, like operations.yaml.`,
    );
  }
  const target = path.join(root, file);
  return fs.existsSync(target) ? fs.realpathSync(target) : target;
}

const bytesAt = (target: string): Buffer | undefined => (fs.existsSync(target) ? fs.readFileSync(target) : undefined);
const revisionOf = (bytes: Buffer | undefined): string =>
  bytes ? hashId(bytes.toString('base64')).slice(0, 12) : 'new';
const asEdited = (stored: string): string => stored.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');

function asStored(edited: string, before: string): string {
  const text = before.includes('\r\n') ? asEdited(edited).replaceAll('\n', '\r\n') : asEdited(edited);
  return before.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK + text : text;
}

function isWritable(target: string): boolean {
  if (!fs.existsSync(target)) return isWritable(path.dirname(target));
  try {
    fs.accessSync(target, fs.constants.W_OK);
  } catch {
    return false;
  }
  // The system lets root write anywhere, but a file marked read-only was meant to be left alone.
  return (fs.statSync(target).mode & 0o222) !== 0;
}

export function readSiteFile(root: string, file: string): SiteFile {
  const target = locate(root, file);
  const bytes = bytesAt(target);
  let readOnly: string | null = null;
  if (!isWritable(target) || !isWritable(path.dirname(target))) readOnly = `Headroom may not write to ${file}.`;
  else if (bytes && !isUtf8(bytes)) readOnly = `${file} is not UTF-8, so saving it here would damage it.`;
  return {
    file,
    text: asEdited(bytes?.toString() ?? ''),
    revision: revisionOf(bytes),
    exists: Boolean(bytes),
    readOnly,
  };
}

function faultsWith(root: string, file: string, text: string): readonly PlacedFault[] {
  const files = { ...readSiteSource(root).files, [file]: asEdited(text) };
  if (Object.values(files).reduce((sum, held) => sum + Buffer.byteLength(held), 0) > MAX_SITE_BYTES) {
    throw new UserError(`This would take the site past ${MAX_SITE_BYTES / 1e6} MB; keep data outside it.`, 'too-large');
  }
  try {
    parseWholeSite(siteSource(root, files));
    return [];
  } catch (error) {
    if (error instanceof SiteError) return error.faults;
    throw error;
  }
}

export function reviewEdit(root: string, file: string, text: string): EditReview {
  const bytes = bytesAt(locate(root, file));
  const before = bytes?.toString() ?? '';
  const after = asStored(text, before);
  const diff =
    after === before
      ? ''
      : createTwoFilesPatch(bytes ? `a/${file}` : '/dev/null', `b/${file}`, before, after, undefined, undefined, {
          context: 3,
          timeout: DIFF_TIME_LIMIT_MS,
        });
  if (diff === undefined)
    throw new UserError(`The change to ${file} is too large to compare; edit the file itself.`, 'too-large');
  return { faults: faultsWith(root, file, text), diff, revision: revisionOf(bytes) };
}

/** Synchronous from the check of the revision to the rename, so that two saves cannot both pass. */
export function saveSiteFile(root: string, file: string, text: string, revision: string): SiteFile {
  const target = locate(root, file);
  const faults = faultsWith(root, file, text);
  const current = readSiteFile(root, file);
  if (current.readOnly) throw new UserError(`${current.readOnly} Apply the diff where the site is kept.`, 'conflict');
  if (current.revision !== revision) {
    throw new UserError(
      `${file} has changed since you read it, so nothing was saved; merge your edit into the new text.`,
      'conflict',
    );
  }
  if (faults.length > 0) throw new UserError(new SiteError(faults, '.').message);

  const hidden = path.join(path.dirname(target), `.${randomUUID()}`);
  try {
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(hidden, asStored(text, bytesAt(target)?.toString() ?? ''), { flush: true });
    if (current.exists) fs.chmodSync(hidden, fs.statSync(target).mode);
    fs.renameSync(hidden, target);
  } catch (error) {
    if (fs.existsSync(hidden)) fs.rmSync(hidden);
    throw new UserError(`${file} could not be written, and is as it was: ${messageOf(error)}`, 'conflict');
  }
  return readSiteFile(root, file);
}
