import type { Engine } from '../cql/index.js';
import { movingName, type DeployRow, type HealthRow, type LatestRow, type MovingRow } from './queries.js';

/** What the capacity queries hold at one instant. Each is read when first asked for. */
export class Results {
  #latest?: ReadonlyMap<string, LatestRow>;
  #health?: ReadonlyMap<string, HealthRow>;
  #deploys?: Map<string, DeployRow[]>;
  #classLoads?: Map<string, Map<string, number>>;
  readonly #moving = new Map<number, ReadonlyMap<string, MovingRow>>();

  constructor(private readonly engine: Engine) {}

  get latest(): ReadonlyMap<string, LatestRow> {
    return (this.#latest ??= this.byServer('latest'));
  }

  get health(): ReadonlyMap<string, HealthRow> {
    return (this.#health ??= this.byServer('health'));
  }

  moving(width: number): ReadonlyMap<string, MovingRow> {
    if (!this.#moving.has(width)) this.#moving.set(width, this.byServer(movingName(width)));
    return this.#moving.get(width)!;
  }

  /** By service, in time order. */
  get deploys(): ReadonlyMap<string, readonly DeployRow[]> {
    if (this.#deploys) return this.#deploys;
    this.#deploys = new Map();
    for (const row of this.engine.rows<DeployRow>('recent_deploys').sort((a, b) => a.time - b.time)) {
      if (!this.#deploys.get(row.service)?.push(row)) this.#deploys.set(row.service, [row]);
    }
    return this.#deploys;
  }

  /** Transactions by service and class. */
  get classLoads(): ReadonlyMap<string, ReadonlyMap<string, number>> {
    if (this.#classLoads) return this.#classLoads;
    this.#classLoads = new Map();
    for (const row of this.engine.rows<{ service: string; class: string | null; transactions: number | null }>(
      'class_loads',
    )) {
      const loads = this.#classLoads.get(row.service) ?? new Map<string, number>();
      this.#classLoads.set(row.service, loads.set(row.class ?? '', row.transactions ?? 0));
    }
    return this.#classLoads;
  }

  private byServer<Shape extends { readonly server: string }>(query: string): Map<string, Shape> {
    const rows = new Map<string, Shape>();
    for (const row of this.engine.rows<Shape>(query)) rows.set(row.server, row);
    return rows;
  }
}
