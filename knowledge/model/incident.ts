export const curveMeasures = ['transactions', 'cpu', 'memory', 'latency'] as const;
export type CurveMeasure = (typeof curveMeasures)[number];

/** One server's means over equal steps, oldest first. Null is a step with no sample. */
export type Curves = Readonly<Record<CurveMeasure, readonly (number | null)[]>>;

/** A past incident that someone marked. It holds its own lead-up, so it outlasts the samples. */
export interface Incident {
  readonly id: string;
  readonly title: string;
  readonly service: string;
  readonly server: string;
  /** When it struck, which is where the curves end. */
  readonly time: number;
  readonly stepMs: number;
  readonly curves: Curves;
  /** How much each measure wavered in the time before the lead-up, as a share of its level. */
  readonly noise: Readonly<Record<CurveMeasure, number>>;
  /** The plan that helped. */
  readonly plan?: { readonly id: string; readonly operation: string };
  readonly marked: number;
  readonly by: string;
}
