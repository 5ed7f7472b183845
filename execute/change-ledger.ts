import { hashId } from '../knowledge/model/hash.js';

/** As many as fit in the 256 characters of an AWS tag. */
const KEPT = 14;

/** The keys of a pool's latest changes. It is kept at the provider, which alone knows what happened before a crash. */
export class ChangeLedger {
  private readonly entries: readonly string[];
  private readonly id: string;

  constructor(text: string | undefined, key: string) {
    this.entries = text?.split(' ').filter(Boolean) ?? [];
    this.id = hashId(key).slice(0, 10);
  }

  get isDone(): boolean {
    return this.entries.includes(this.id);
  }

  /** The size that an earlier attempt set out to reach. */
  get intended(): number | undefined {
    const entry = this.entries.find((entry) => entry.startsWith(`${this.id}=`));
    return entry === undefined ? undefined : Number(entry.split('=')[1]);
  }

  /** The text with this change done or, given a size, begun. */
  recording(intended?: number): string {
    const others = this.entries.filter((entry) => !entry.startsWith(this.id)).slice(1 - KEPT);
    return [...others, intended === undefined ? this.id : `${this.id}=${intended}`].join(' ');
  }
}
