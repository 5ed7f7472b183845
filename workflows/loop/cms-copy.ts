import { Fleet } from '../../knowledge/cms/fleet.js';
import type { ServerChange } from '../../knowledge/model/controls.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Site } from '../../knowledge/site/schema.js';
import type { Records } from './records.js';

/** The store forgets servers that have gone, so a copy that has lain this long is read afresh. */
export const COPY_LIFE_MS = 1_800_000;

/** The store's server states and changes, kept in memory and brought up to date as each transaction begins. */
export class CmsCopy {
  readonly states = new Map<string, ServerState>();
  changes: ServerChange[] = [];
  #fleet: Fleet | undefined;
  #revision = 0;
  #position = 0;
  #trimmedAt = -Infinity;
  #refreshedAt = -Infinity;

  /** Call it before the transaction writes, so that the copy holds only what is committed. */
  async refresh(records: Pick<Records, 'statesSince' | 'changesSince'>, site: Site, now: number): Promise<Fleet> {
    if (now - this.#refreshedAt > COPY_LIFE_MS) {
      this.states.clear();
      this.#fleet = undefined;
      this.#revision = 0;
    }
    this.#refreshedAt = now;
    const { changed, removed, revision } = await records.statesSince(this.#revision);
    this.#revision = revision;
    for (const state of changed) this.states.set(state.name, state);
    for (const name of removed) this.states.delete(name);
    if (this.#fleet?.site === site) this.#fleet.update(changed, removed);
    else this.#fleet = new Fleet(site, this.states.values());

    const { changes, position } = await records.changesSince(this.#position);
    this.#position = position;
    if (changes.length > 0) this.changes = this.changes.concat(changes);
    if (now - this.#trimmedAt > DAY_MS / 24) this.#trim(now);
    return this.#fleet;
  }

  #trim(now: number): void {
    const latest = new Map(this.changes.map((change) => [change.server, change]));
    this.changes = this.changes.filter(
      (change) =>
        change.time > now - DAY_MS || (latest.get(change.server) === change && this.#fleet!.server(change.server)),
    );
    this.#trimmedAt = now;
  }
}
