/** A `server` line. Headroom keeps what it knows of the server in a comment there, where it outlives a crash. */
export interface Entry {
  readonly isDown: boolean;
  readonly note?: string;
}

const SERVER_LINE = /^(\s*server\s+)([^\s;]+)([^;#]*);(.*?)(?: # headroom: (.*?))?(\r?)$/;
const DOWN = /\s+down(?=\s|$)/;

/** A file of `server` lines. Whatever is not changed stays byte for byte. */
export class UpstreamFile {
  private readonly lines: string[];

  constructor(text: string) {
    this.lines = text.split('\n');
  }

  get text(): string {
    return this.lines.join('\n');
  }

  /** Every line of each address, as it may be in several upstreams. */
  entries(): Map<string, Entry[]> {
    const entries = new Map<string, Entry[]>();
    for (const line of this.lines) {
      const [, , address, parameters, , note] = SERVER_LINE.exec(line) ?? [];
      if (address) entries.set(address, [...(entries.get(address) ?? []), { isDown: DOWN.test(parameters!), note }]);
    }
    return entries;
  }

  /** Changes the address's lines, or adds one after the last server. */
  set(address: string, { isDown, note }: Entry): this {
    if (!this.entries().has(address)) {
      this.lines.splice(this.lines.findLastIndex((line) => SERVER_LINE.test(line)) + 1, 0, `server ${address};`);
    }
    for (const [index, line] of this.lines.entries()) {
      const [, head, named, parameters, comment, , lineEnd] = SERVER_LINE.exec(line) ?? [];
      if (named !== address) continue;
      const directive = `${head}${address}${parameters!.replace(DOWN, '')}${isDown ? ' down' : ''};`;
      this.lines[index] = `${directive}${comment}${note ? ` # headroom: ${note}` : ''}${lineEnd}`;
    }
    return this;
  }

  /** nginx refuses an upstream with no server, so the last one stays. */
  remove(address: string): this {
    const index = this.lines.findIndex((line) => SERVER_LINE.exec(line)?.[2] === address);
    if (index >= 0 && this.entries().size > 1) this.lines.splice(index, 1);
    return this;
  }
}
