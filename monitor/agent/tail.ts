import { closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import path from 'node:path';

/** How far a file has been read. The bytes at both ends of that part recognise it under any name, even as a copy. */
interface Place {
  inode: number;
  offset: number;
  head: string;
  tail: string;
  isRotated: boolean;
}

export interface TailState {
  readonly places: readonly Place[];
  readonly checkedAt: number;
}

interface Cursor extends Place {
  readonly fd: number;
  grewAt: number;
}

const MARK_BYTES = 256;
const READ_BYTES = 2 ** 18;
/** A writer keeps its old file until it is told to reopen. */
const KEEP_ROTATED_MS = 300_000;
const UNFINISHED_LINE_MS = 5000;
const LF = 10;

const buffer = Buffer.allocUnsafe(READ_BYTES);

const bytesAt = (fd: number, from: number, length: number): string =>
  buffer.toString('latin1', 0, readSync(fd, buffer, 0, length, from));

const holds = (fd: number, { offset, head, tail }: Place): boolean =>
  bytesAt(fd, 0, head.length) === head && bytesAt(fd, offset - tail.length, tail.length) === tail;

function moveTo(cursor: Cursor, offset: number): void {
  const length = Math.min(offset, MARK_BYTES);
  cursor.offset = offset;
  cursor.head = bytesAt(cursor.fd, 0, length);
  cursor.tail = bytesAt(cursor.fd, offset - length, length);
}

function openCursor(file: string, isRotated: boolean): Cursor[] {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return [];
  const fd = openSync(file, 'r');
  return [{ fd, inode: fstatSync(fd).ino, offset: 0, head: '', tail: '', isRotated, grewAt: Date.now() }];
}

/** Gives each line of a log once, across rotation by renaming or by copying and truncating, and across restarts. */
export class Tail {
  /** Oldest first. */
  private cursors: Cursor[] = [];
  /** Places whose file is yet to be found. */
  private lost: Place[];
  private checkedAt: number;
  private folderChangedAt = 0;

  /** Without a saved state, it begins at the end of the file. */
  constructor(
    private readonly file: string,
    saved?: TailState,
  ) {
    this.lost = [...(saved?.places ?? [])];
    this.checkedAt = saved?.checkedAt ?? Date.now();
    if (saved) return;
    this.cursors = openCursor(file, false);
    for (const cursor of this.cursors) moveTo(cursor, fstatSync(cursor.fd).size);
  }

  get exists(): boolean {
    return this.cursors.some(({ isRotated }) => !isRotated);
  }

  state(): TailState {
    const places = this.cursors.map(({ fd, grewAt, ...place }) => place);
    return { places: [...this.lost, ...places], checkedAt: this.checkedAt };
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
    this.drop((cursor) => cursor.isRotated && now - cursor.grewAt > KEEP_ROTATED_MS);
    return [];
  }

  close(): void {
    this.drop(() => true);
  }

  private drop(isDone: (cursor: Cursor) => boolean): Cursor[] {
    const done = this.cursors.filter(isDone);
    for (const { fd } of done) closeSync(fd);
    this.cursors = this.cursors.filter((cursor) => !done.includes(cursor));
    return done;
  }

  private readFrom(cursor: Cursor, now: number): string[] {
    const size = readSync(cursor.fd, buffer, 0, READ_BYTES, cursor.offset);
    if (size === 0) return [];
    let end = buffer.lastIndexOf(LF, size - 1) + 1;
    const isAbandoned = cursor.isRotated && now - fstatSync(cursor.fd).mtimeMs > UNFINISHED_LINE_MS;
    if (end === 0 && (size === READ_BYTES || isAbandoned)) end = size;
    if (end === 0) return [];
    // A writer that does not append leaves a hole of zeros after a truncation.
    const text = buffer.toString('utf8', 0, end).replace(/^[\0\uFEFF]+/, '');
    moveTo(cursor, cursor.offset + end);
    cursor.grewAt = now;
    const lines = text.split(/\r?\n/).filter(Boolean);
    return lines.length > 0 ? lines : this.readFrom(cursor, now);
  }

  private follow(): void {
    const overwritten = this.drop((cursor) => !holds(cursor.fd, cursor));
    this.lost.push(...overwritten.map(({ fd, grewAt, ...place }) => place));
    const inode = statSync(this.file, { throwIfNoEntry: false })?.ino;
    const folderChangedAt = statSync(path.dirname(this.file), { throwIfNoEntry: false })?.mtimeMs;
    const live = this.cursors.find(({ isRotated }) => !isRotated);
    // With nothing read yet, a copy and truncation leaves no trace in the file itself.
    const mayBeCopied = !live?.offset && folderChangedAt !== this.folderChangedAt;
    if (folderChangedAt === undefined || (this.lost.length === 0 && live?.inode === inode && !mayBeCopied)) return;
    this.folderChangedAt = folderChangedAt;
    for (const cursor of this.cursors) cursor.isRotated = cursor.inode !== inode;
    this.search();
  }

  /** Finds where lost places went, and the files that were written and rotated away unseen. */
  private search(): void {
    const { dir, base, name } = path.parse(this.file);
    const isRotatedName = (other: string): boolean =>
      other.startsWith(base)
        ? /^[._-](\d|old$)/.test(other.slice(base.length))
        : /^[._-]\d{4}-?\d\d/.test(other.slice(name.length));
    const files = readdirSync(dir || '.')
      .filter((other) => other !== base && other.startsWith(name) && !/\.(gz|bz2|xz|zst|zip)$/.test(other))
      .map((other) => ({ other, stat: statSync(path.join(dir, other), { throwIfNoEntry: false }) }))
      .filter(({ stat }) => stat && stat.mtimeMs > this.checkedAt - 86_400_000 * 31)
      .sort((a, b) => a.stat!.mtimeMs - b.stat!.mtimeMs);

    const adopt = (cursor: Cursor, isWanted: () => boolean): void => {
      const isFollowed = this.cursors.some(({ inode }) => inode === cursor.inode);
      const fits = (place: Place): boolean =>
        (place.offset > 0 || place.inode === cursor.inode) && holds(cursor.fd, place);
      const place = isFollowed ? undefined : this.lost.filter(fits).sort((a, b) => b.offset - a.offset)[0];
      if (place) {
        this.lost = this.lost.filter((other) => other !== place);
        moveTo(cursor, place.offset);
      }
      if (place || (!isFollowed && isWanted())) this.cursors.push(cursor);
      else closeSync(cursor.fd);
    };

    for (const cursor of openCursor(this.file, false)) adopt(cursor, () => true);
    const live = this.cursors.find(({ isRotated }) => !isRotated);
    const liveHead = live && bytesAt(live.fd, 0, MARK_BYTES);
    for (const { other, stat } of files) {
      const isUnseen = isRotatedName(other) && stat!.size > 0 && stat!.mtimeMs >= this.checkedAt - 20;
      if (!isUnseen && this.lost.length === 0) continue;
      for (const cursor of openCursor(path.join(dir, other), true)) {
        // A copy whose original is not yet truncated is read through the original.
        adopt(cursor, () => isUnseen && !liveHead?.startsWith(bytesAt(cursor.fd, 0, MARK_BYTES)));
      }
    }
    this.lost = [];
    this.cursors.sort((a, b) => Number(b.isRotated) - Number(a.isRotated));
  }
}
