import type { Fleet } from '../knowledge/cms/fleet.js';
import type { Activity, Controls } from '../knowledge/model/controls.js';
import type { Need } from '../knowledge/model/need.js';
import type { PoolState } from '../knowledge/model/server-state.js';
import type { PlanSite } from './site.js';

/** Everything that the planner and the guards know. */
export interface Situation {
  readonly site: PlanSite;
  readonly fleet: Fleet;
  /** By service. */
  readonly needs: ReadonlyMap<string, Need>;
  /** By service. */
  readonly pools?: ReadonlyMap<string, PoolState>;
  readonly controls: Controls;
  readonly activity: Activity;
  readonly now: number;
  /** The servers that Headroom's nodes run on, which are never powered off: by name, or a pool's member by address. */
  readonly ownHosts?: readonly string[];
  /** The drivers are simulated, so every server can be switched and no service is in shadow. */
  readonly simulated?: boolean;
}
