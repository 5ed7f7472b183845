import type { Value } from '../batch.js';
import type { StreamProcessor } from '../stream-functions/definition.js';
import type { ColumnInfo } from '../types.js';
import { MemoryRegistry, type Claim, type Grant, type Verdict } from './registry.js';
import type { JoinSettings, Side } from './settings.js';

/** Prefixes of the ids that are claimed. */
const [JOINED, MET] = ['=', '~'];

export const BYTES_AN_ID = 150;
export const bytesAWaitingRow = ({ columns }: JoinSettings): number => 200 + 24 * columns.length;

interface Waiting {
  readonly id: string;
  readonly side: Side;
  readonly values: readonly Value[];
  /** Its own time. */
  readonly time: number;
  /** The instant at which it came. */
  readonly since: number;
}

/** Rows that are emitted if their claim is granted. */
interface Outcome {
  readonly claim: Claim;
  readonly first: readonly Value[] | undefined;
  readonly second: readonly Value[] | undefined;
}

export interface JoinState {
  readonly columns: readonly (readonly ColumnInfo[])[];
  readonly waiting: readonly Waiting[];
  readonly asking: readonly Outcome[];
  readonly granted: readonly Outcome[];
  readonly grants: Map<string, Grant> | undefined;
}

/** What a join needs of a host that keeps its ids. */
export interface JoinHost {
  readonly paused: boolean;
  /** No row's wait begins before this. */
  readonly resumed: number;
  /** Told whenever the join's state may change. */
  touched(join: IdJoin): void;
}

/** Pairs the rows of two streams by id. Nothing about an id is emitted before the registry has granted it. */
export class IdJoin implements StreamProcessor {
  /** In order of arrival, and so of deadline. */
  private waiting = new Map<string, Waiting>();
  private queue = this.waiting.values();
  private oldest: Waiting | undefined;
  private asking: Outcome[] = [];
  private granted: Outcome[] = [];
  private memory: MemoryRegistry | undefined;
  /** The registry takes a second claim at one instant for a replay. */
  private readonly joinedNow = new Set<string>();
  private now = -Infinity;

  constructor(
    readonly settings: JoinSettings,
    private readonly emit: (values: readonly Value[]) => void,
    private readonly host?: JoinHost,
  ) {
    if (!host) this.memory = new MemoryRegistry();
  }

  get bytes(): number {
    const rows = this.waiting.size + this.asking.length + this.granted.length;
    return rows * bytesAWaitingRow(this.settings) + (this.memory?.grants.size ?? 0) * BYTES_AN_ID;
  }

  get wakeAt(): number | undefined {
    if (this.host?.paused) return undefined;
    return this.granted.length > 0 ? -Infinity : this.deadline;
  }

  /** The claims that await `answer`. */
  get claims(): Claim[] {
    return this.asking.map(({ claim }) => claim);
  }

  /** The rows of the granted claims are emitted at the next instant. */
  answer(verdicts: readonly Verdict[]): void {
    this.granted = this.granted.concat(this.asking.filter((_, index) => verdicts[index]));
    this.asking = this.asking.filter((_, index) => verdicts[index] === undefined);
  }

  row(input: number, at: number, values: Value[]): void {
    if (this.host?.paused) return;
    this.host?.touched(this);
    const side = input as Side;
    const { inputs, rememberMs } = this.settings;
    const places = inputs[side];
    const [own, time] = [values[places.id]!, (values[places.time] as number | null) ?? at];
    if (own === null) return this.refuse(side, values, 'no id');
    // Its id may have been forgotten, so it cannot be told from a repeat.
    if (time < at - rememberMs) return this.refuse(side, values, 'too old');

    const id = places.per === undefined ? String(own) : JSON.stringify([values[places.per]?.toString(), String(own)]);
    const partner = this.waiting.get(id);
    if (!partner) return void this.waiting.set(id, { id, side, values, time, since: at });
    if (partner.side === side) return;
    this.remove(partner);
    if (at !== this.now) this.joinedNow.clear();
    this.now = at;
    if (this.joinedNow.has(id)) return;
    this.joinedNow.add(id);
    const expires = this.expiry(Math.max(time, partner.time));
    // UNMATCHED must remember a pair too, but must not use up the id of one that JOIN_ONCE has missed.
    const claim =
      this.settings.gives === 'joined'
        ? { id: JOINED + id, at, expires }
        : { id: MET + id, unless: [JOINED + id], at, expires };
    this.ask({ claim, first: side ? partner.values : values, second: side ? values : partner.values });
  }

  wake(at: number): void {
    this.host?.touched(this);
    for (const outcome of this.granted.splice(0)) this.give(outcome);
    const { gives, withinMs } = this.settings;
    while (this.deadline <= at) {
      const { id, side, values, time } = this.oldest!;
      this.remove(this.oldest!);
      if (gives === 'joined') continue;
      const claim = {
        id: `${side} ${withinMs} ${id}`,
        unless: [JOINED + id, MET + id],
        at,
        expires: this.expiry(time),
      };
      this.ask({ claim, first: side ? undefined : values, second: side ? values : undefined });
    }
  }

  save(): JoinState {
    const { settings, waiting, asking, granted, memory } = this;
    const columns = settings.inputs.map((input) => input.columns);
    return { columns, waiting: [...waiting.values()], asking, granted, grants: memory?.grants };
  }

  /** The state may be that of an earlier form of the query, whose streams had other columns. */
  restore(saved: JoinState): void {
    const places = this.settings.inputs.map(({ columns }, side) =>
      columns.map(({ name, type }) => saved.columns[side]!.findIndex((old) => old.name === name && old.type === type)),
    );
    const fit = (side: Side, values: readonly Value[]): Value[] => places[side]!.map((place) => values[place] ?? null);
    const fitBoth = ({ claim, first, second }: Outcome): Outcome => ({
      claim,
      first: first && fit(0, first),
      second: second && fit(1, second),
    });
    this.waiting = new Map(saved.waiting.map((row) => [row.id, { ...row, values: fit(row.side, row.values) }]));
    [this.queue, this.oldest] = [this.waiting.values(), undefined];
    [this.asking, this.granted] = [saved.asking.map(fitBoth), saved.granted.map(fitBoth)];
    if (this.memory) this.memory = new MemoryRegistry(saved.grants);
  }

  private get deadline(): number {
    // One iterator is kept, since a new one would step over every deleted entry. One that has ended is of no more use.
    if (!this.oldest && this.waiting.size > 0) this.oldest = this.queue.next().value;
    if (!this.oldest) return Infinity;
    return Math.max(this.oldest.since, this.host?.resumed ?? -Infinity) + this.settings.withinMs;
  }

  private remove(row: Waiting): void {
    this.waiting.delete(row.id);
    if (row === this.oldest) this.oldest = undefined;
  }

  /** A repeat is taken for `rememberMs`, and then waits. */
  private expiry(time: number): number {
    return time + this.settings.rememberMs + this.settings.withinMs;
  }

  private ask(outcome: Outcome): void {
    if (!this.memory) this.asking.push(outcome);
    else if (this.memory.claim(outcome.claim)) this.give(outcome);
  }

  private give({ first, second }: Outcome): void {
    const { gives, merge } = this.settings;
    if (gives === 'joined') this.emit(merge(first, second));
    else if (!first || !second) this.emit([...merge(first, second), first ? 'no second' : 'no first']);
  }

  private refuse(side: Side, values: readonly Value[], reason: string): void {
    const { gives, merge } = this.settings;
    if (gives === 'unmatched') this.emit([...(side ? merge(undefined, values) : merge(values, undefined)), reason]);
  }
}
