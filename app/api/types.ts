// The shapes of the API's answers: all that the console may import.
export type { Drift } from '../../knowledge/cms/drift.js';
export type { Role } from '../../knowledge/model/actor.js';
export type { Cause, FindingKind, Resource } from '../../knowledge/model/finding.js';
export type { PlanState } from '../../knowledge/model/plan.js';
export type { RatedQueryReport as QueryView } from '../analysis/query-rates.js';
export type { DemoView } from '../demo/routes.js';
export type { PlanListing, PlanView, StepView } from './plan-view.js';
export type { Page } from './route.js';
export type { AuditView } from './routes/audit.js';
export type { ControlView } from './routes/controls.js';
export type { FindingView } from './views/finding.js';
export type { HealthView } from './routes/health.js';
export type { IncidentDetail, IncidentView, Resemblance } from './routes/incidents.js';
export type { Attention, ServiceView } from './routes/overview.js';
export type { RunResult } from './routes/plans.js';
export type { SessionView } from './routes/session.js';
export type { SiteOutline } from './routes/site.js';
export type { NewTokenView, TokenView } from './routes/tokens.js';
export type { ServerRow, ServiceEntry } from './views/cms.js';
export type { HeatGroup, HeatMapView, HeatMeasure } from './views/heat-map.js';
export type { SeriesMark } from './views/marks.js';
export type { FiringView, OperationView, RuleView } from './views/operations.js';
export type { Overview, ServiceSummary } from './views/overview.js';
export type { Condition } from './views/picture.js';
export type { CountedPage } from './views/positions.js';
export type { ServiceSeries } from './views/series.js';
export type { EditReview, SiteFile } from './views/site-files.js';
export type {
  Backtest,
  BacktestSeries,
  CapacityReview,
  EnergyLedger,
  EnergyProjection,
  PolicyName,
  ServiceReview,
} from './routes/reports.js';
export type { PreviewOutput, QueryPreview } from '../reports/query-preview.js';
export type { ClusterView } from './cluster-view.js';
