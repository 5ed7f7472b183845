import { joinFunctions } from './functions.js';
import { IdJoin, type JoinHost, type JoinState } from './id-join.js';
import type { IdRegistry } from './registry.js';
import type { JoinSettings } from './settings.js';

export interface SavedJoins {
  readonly resumed: number;
  readonly states: ReadonlyMap<string, JoinState>;
}

const lineOf = ({ gives, family }: JoinSettings): string => `${gives} ${family}`;

/**
 * Joins whose ids are in a registry outside the engine. Give the engine `functions`, and `settle` after each advance.
 * A join that replaces another of the same streams, in this engine or a later one, takes over the rows that wait.
 */
export class SharedJoins implements JoinHost {
  /** While set, as when an engine replays history, the joins take no rows and give up none. */
  paused = false;
  /** Set it after an outage: rows wait afresh from then, since their partners had no way in. */
  resumed = -Infinity;
  private latest = new Map<string, Pick<IdJoin, 'save'>>();
  private readonly unsettled = new Set<IdJoin>();
  private lastTouched: IdJoin | undefined;

  readonly functions = joinFunctions((settings, emit) => {
    const join = new IdJoin(settings, emit, this);
    const earlier = this.latest.get(lineOf(settings));
    if (earlier) join.restore(earlier.save());
    this.unsettled.add(join);
    return join;
  });

  touched(join: IdJoin): void {
    if (join === this.lastTouched) return;
    this.lastTouched = join;
    this.unsettled.add(join);
    this.latest.set(lineOf(join.settings), join);
  }

  /** Makes the claims of all joins in one batch. Rows that are granted come with the next advance. */
  async settle(registry: IdRegistry): Promise<void> {
    // With JOIN_ONCE first, UNMATCHED need not store its own claims on the same pairs.
    const asked = [...this.unsettled]
      .sort((a, b) => a.settings.gives.localeCompare(b.settings.gives))
      .map((join) => ({ join, claims: join.claims }));
    const all = asked.flatMap(({ join: { settings }, claims }) =>
      claims.map(({ id, unless, at, expires }) => ({
        id: settings.family + id,
        unless: unless?.map((other) => settings.family + other),
        at,
        expires,
      })),
    );
    const verdicts = all.length > 0 ? await registry.claim(all) : [];
    let next = 0;
    for (const { join, claims } of asked) join.answer(verdicts.slice(next, (next += claims.length)));
    for (const join of this.unsettled) if (join.claims.length === 0) this.unsettled.delete(join);
    this.lastTouched = undefined;
  }

  /** Call it, and the engine's `checkpoint`, only when settled. */
  save(): SavedJoins {
    return { resumed: this.resumed, states: new Map(Array.from(this.latest, ([line, join]) => [line, join.save()])) };
  }

  /** Call it before the queries are registered. */
  restore({ resumed, states }: SavedJoins): void {
    this.resumed = resumed;
    this.latest = new Map(Array.from(states, ([line, state]) => [line, { save: () => state }]));
  }
}
