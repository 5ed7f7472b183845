import { closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';

/** How far a file has been read. */
interface Place {
  readonly inode: number;
  offset: number;
  /** A checksum of the bytes at both ends of the part read. It recognises the file under any name, even as a copy. */
  mark: number;
  isRotated: boolean;
}

export interface TailState {
  readonly places: readonly Place[];
  readonly checkedAt: number;
}

interface Cursor extends Place {
  readonly fd: number;
}

const MARK_BYTES = 256;
const READ_BYTES = 2 ** 18;
/** A writer keeps its old file until it is told to reopen. */
const KEEP_ROTATED_MS = 300_000;
const UNFINISHED_LINE_MS = 5000;
const CLOCK_LEEWAY_MS = 60_000;
const LF = 10;

const buffer = Buffer.allocUnsafe(READ_BYTES);

/** NaN if the file is shorter. */
function markAt(fd: number, offset: number): number {
  const length = Math.min(offset, MARK_BYTES);
  const size = readSync(fd, buffer, 0, length, 0) + readSync(fd, buffer, length, length, offset - length);
  return size === 2 * length ? crc32(buffer.subarray(0, size)) : NaN;
}

const holds = (fd: number, { offset, mark }: Pick<Place, 'offset' | 'mark'>): boolean => markAt(fd, offset) === mark;
const endOf = (fd: number): number => fstatSync(fd).size;
const placeOf = ({ fd, ...place }: Cursor): Place => place;

function moveTo(cursor: Cursor, offset: number): void {
  cursor.offset = offset;
  cursor.mark = markAt(cursor.fd, offset);
}

function openCursor(file: string, isRotated: boolean): Cursor | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const fd = openSync(file, 'r');
  return { fd, inode: fstatSync(fd).ino, offset: 0, mark: 0, isRotated };
}

/** What rotation has made of a file, oldest first: `app.log.1`, `app.log-20270118` or `app-2027-01-18.log`. */
function rotatedFiles(file: string): string[] {
  const { dir, base, name } = path.parse(file);
  const isRotated = (other: string): boolean =>
    other.startsWith(base)
      ? /^[._-](\d|old$|bak$)/.test(other.slice(base.length))
      : other.startsWith(name) && /^([._-]\d{4}-?\d\d|\.\d)/.test(other.slice(name.length));
  return readdirSync(dir || '.')
    .filter((other) => isRotated(other) && !/\.(gz|bz2|xz|zst|zip)$/.test(other))
    .map((other) => ({ other, time: statSync(path.join(dir, other), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => a.time - b.time || b.other.localeCompare(a.other))
    .map(({ other }) => path.join(dir, other));
}

/** Gives each line of a log once, across rotation by renaming or by copying and truncating, and across restarts. */
export class Tail {
  /** Oldest first. */
  private cursors: Cursor[] = [];
  /** Places in files that are not open. */
  private closed: Place[];
  private checkedAt: number;
  private folderChangedAt = NaN;

  /** Without a saved state, it begins at the end of the file. */
  constructor(
    private readonly file: string,
    saved?: TailState,
  ) {
    this.closed = [...(saved?.places ?? [])];
    this.checkedAt = saved?.checkedAt ?? Date.now();
    if (saved) return;
    this.follow();
    for (const cursor of this.cursors) moveTo(cursor, endOf(cursor.fd));
  }

  get exists(): boolean {
    return this.live !== undefined;
  }

  state(): TailState {
    return { places: [...this.closed, ...this.cursors.map(placeOf)], checkedAt: this.checkedAt };
  }

  /** The next lines, up to a quarter of a megabyte. Call it until it gives none. */
  read(): string[] {
    const now = Date.now();
    this.follow();
    this.checkedAt = now;
    for (const cursor of this.cursors) {
      const lines = this.readFrom(cursor, now);
      if (lines.length > 0) return lines;
    }
    this.release(({ fd, isRotated }) => isRotated && now - fstatSync(fd).mtimeMs > KEEP_ROTATED_MS);
    return [];
  }

  close(): void {
    this.release(() => true);
  }

  private get live(): Cursor | undefined {
    return this.cursors.find(({ isRotated }) => !isRotated);
  }

  private release(isDone: (cursor: Cursor) => boolean): number {
    const done = this.cursors.filter(isDone);
    for (const { fd } of done) closeSync(fd);
    this.cursors = this.cursors.filter((cursor) => !done.includes(cursor));
    this.closed.push(...done.map(placeOf));
    return done.length;
  }

  private readFrom(cursor: Cursor, now: number): string[] {
    for (;;) {
      const size = readSync(cursor.fd, buffer, 0, READ_BYTES, cursor.offset);
      if (size === 0) return [];
      let end = buffer.lastIndexOf(LF, size - 1) + 1;
      const isAbandoned = cursor.isRotated && now - fstatSync(cursor.fd).mtimeMs > UNFINISHED_LINE_MS;
      if (end === 0 && (size === READ_BYTES || isAbandoned)) end = size;
      if (end === 0) return [];
      // A writer that does not append leaves a hole of zeros after a truncation.
      const lines = buffer
        .toString('utf8', 0, end)
        .replace(/^[\0\uFEFF]+/, '')
        .split(/\r?\n/)
        .filter(Boolean);
      moveTo(cursor, cursor.offset + end);
      if (lines.length > 0) return lines;
    }
  }

  private follow(): void {
    const isOverwritten = this.release((cursor) => !holds(cursor.fd, cursor)) > 0;
    const inode = statSync(this.file, { throwIfNoEntry: false })?.ino;
    const folderChangedAt = statSync(path.dirname(this.file), { throwIfNoEntry: false })?.mtimeMs;
    if (folderChangedAt === undefined) return;
    // With nothing read yet, a copy and truncation leaves no trace in the file itself, and a folder's time is coarse.
    const mayBeCopied =
      !this.live?.offset && (folderChangedAt !== this.folderChangedAt || folderChangedAt > this.checkedAt - 2000);
    if (!isOverwritten && !mayBeCopied && this.live?.inode === inode) return;
    this.folderChangedAt = folderChangedAt;
    for (const cursor of this.cursors) cursor.isRotated = cursor.inode !== inode;
    this.search();
  }

  /** Finds where each place has gone, and the files that were written and rotated away unseen. */
  private search(): void {
    const unclaimed = new Set(this.closed);
    const resume = (cursor: Cursor, mayBe: (place: Place) => boolean): boolean => {
      const [place] = [...unclaimed]
        .filter((place) => mayBe(place) && holds(cursor.fd, place))
        .sort((a, b) => b.offset - a.offset);
      if (place) moveTo(cursor, place.offset);
      return place !== undefined && unclaimed.delete(place);
    };

    const live = this.live ?? openCursor(this.file, false);
    if (live && !this.live) {
      this.cursors.push(live);
      resume(live, ({ inode, offset, isRotated }) => !isRotated && (inode === live.inode || offset > 2 * MARK_BYTES));
    }
    for (const file of rotatedFiles(this.file)) {
      const cursor = openCursor(file, true);
      if (!cursor) continue;
      const { fd, inode } = cursor;
      // A copy whose original is not yet truncated is read through the original.
      const isCopy = live !== undefined && holds(live.fd, { offset: endOf(fd), mark: markAt(fd, endOf(fd)) });
      if (isCopy || this.cursors.some((other) => other.inode === inode)) {
        closeSync(fd);
        continue;
      }
      this.cursors.push(cursor);
      const isResumed = resume(cursor, ({ offset }) => offset > 0);
      if (!isResumed && fstatSync(fd).mtimeMs < this.checkedAt - CLOCK_LEEWAY_MS) moveTo(cursor, endOf(fd));
    }
    this.closed = [];
    this.cursors.sort((a, b) => Number(b.isRotated) - Number(a.isRotated));
  }
}
