import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { InputStream } from '../../knowledge/model/streams.js';
import type { TailState } from './tail.js';

/** Rows to post. The name orders parcels by age, and is their idempotency key. */
export interface Parcel {
  readonly name: string;
  readonly stream: InputStream;
  readonly body: string;
}

export type LogPositions = Readonly<Record<string, TailState>>;

const PARCEL_NAME = /^\d{15}-[\w-]+\.(samples|classes|messages)$/;
const BLOCK_BYTES = 4096;
let lastStamp = 0;

export function parcelOf(stream: InputStream, rows: readonly object[]): Parcel {
  lastStamp = Math.max(lastStamp + 1, Date.now());
  const name = `${String(lastStamp).padStart(15, '0')}-${randomBytes(9).toString('base64url')}.${stream}`;
  return { name, stream, body: rows.map((row) => `${JSON.stringify(row)}\n`).join('') };
}

/** What Headroom has not yet acknowledged, on disk and bounded, with how far each log has been read. */
export class Spool {
  readonly positions: LogPositions = {};
  /** How many parcels were given up to stay within the bound. */
  dropped = 0;
  private readonly held: { name: string; bytes: number }[] = [];
  private bytes = 0;

  constructor(
    private readonly folder: string,
    private readonly maxBytes: number,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (existsSync(this.at('positions.json'))) {
      const saved = JSON.parse(readFileSync(this.at('positions.json'), 'utf8')) as {
        positions: LogPositions;
        parcel?: string;
      };
      this.positions = saved.positions;
      if (existsSync(this.at(`${saved.parcel}.new`)))
        renameSync(this.at(`${saved.parcel}.new`), this.at(saved.parcel!));
    }
    for (const name of readdirSync(folder).sort()) {
      if (PARCEL_NAME.test(name)) this.hold(name, statSync(this.at(name)).size);
      else if (PARCEL_NAME.test(name.replace(/\.new$/, ''))) rmSync(this.at(name));
    }
  }

  get length(): number {
    return this.held.length;
  }

  /** Log lines and the positions after them are kept together or not at all, so a crash neither loses nor repeats any. */
  add(parcel: Parcel, positions?: LogPositions): void {
    writeFileSync(this.at(`${parcel.name}.new`), parcel.body, { mode: 0o600 });
    if (positions) this.savePositions(positions, parcel.name);
    renameSync(this.at(`${parcel.name}.new`), this.at(parcel.name));
    this.hold(parcel.name, Buffer.byteLength(parcel.body));
  }

  savePositions(positions: LogPositions, parcel?: string): void {
    writeFileSync(this.at('positions.new'), JSON.stringify({ positions, parcel }), { mode: 0o600, flush: true });
    renameSync(this.at('positions.new'), this.at('positions.json'));
  }

  newest(): Parcel | undefined {
    const name = this.held.at(-1)?.name;
    if (name === undefined) return undefined;
    const body = existsSync(this.at(name)) ? readFileSync(this.at(name), 'utf8') : '';
    return { name, stream: path.extname(name).slice(1) as InputStream, body };
  }

  remove(name: string): void {
    const index = this.held.findLastIndex((parcel) => parcel.name === name);
    if (index < 0) return;
    this.bytes -= this.held.splice(index, 1)[0]!.bytes;
    rmSync(this.at(name), { force: true });
  }

  private hold(name: string, size: number): void {
    const bytes = Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
    this.held.push({ name, bytes });
    for (this.bytes += bytes; this.bytes > this.maxBytes && this.held.length > 1; this.dropped++) {
      this.remove(this.held[0]!.name);
    }
  }

  private at(name: string): string {
    return path.join(this.folder, name);
  }
}
