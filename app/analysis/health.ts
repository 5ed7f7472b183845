/** The log's readers. The second also names the snapshot group of its queries' reports. */
export const ANALYSIS = 'analysis';
export const SITE_QUERIES = 'site-queries';

/** The snapshot groups that the analysis keeps for the API. */
export const ANALYSIS_HEALTH = 'analysis-health';
export const SERVER_STATUS = 'server-status';
export const QUERY_REPORTS = 'queries';

export interface Skew {
  readonly name: string;
  /** The row's time less its receive time. */
  readonly offsetMs: number;
  readonly rows: number;
  readonly seen: number;
}

export interface SetAside {
  readonly position: number;
  readonly time: number;
  readonly cause: string;
}

export interface AnalysisHealth {
  /** The receive time of the last record read. */
  readonly received: number;
  /** Set while the analysis is being rebuilt from history. */
  readonly warmingSince?: number;
  readonly lateRows: number;
  readonly futureRows: number;
  readonly skewed: readonly Skew[];
  readonly setAside: readonly SetAside[];
}
