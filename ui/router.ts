import { createRouter, createWebHistory, START_LOCATION, type Router } from 'vue-router';
import AuditPage from './pages/admin/AuditPage.vue';
import NodesPage from './pages/admin/NodesPage.vue';
import TokensPage from './pages/admin/TokensPage.vue';
import ControlsPage from './pages/controls/ControlsPage.vue';
import FindingPage from './pages/findings/FindingPage.vue';
import FindingsPage from './pages/findings/FindingsPage.vue';
import DriftPage from './pages/fleet/DriftPage.vue';
import ServersPage from './pages/fleet/ServersPage.vue';
import ServicesPage from './pages/fleet/ServicesPage.vue';
import IncidentPage from './pages/incidents/IncidentPage.vue';
import IncidentsPage from './pages/incidents/IncidentsPage.vue';
import MissingPage from './pages/MissingPage.vue';
import CalendarPage from './pages/operations/CalendarPage.vue';
import OperationsPage from './pages/operations/OperationsPage.vue';
import OverviewPage from './pages/overview/OverviewPage.vue';
import PlanPage from './pages/plans/PlanPage.vue';
import PlansPage from './pages/plans/PlansPage.vue';
import RulesPage from './pages/queries/RulesPage.vue';
import RunningPage from './pages/queries/RunningPage.vue';
import TrialPage from './pages/queries/TrialPage.vue';
import BacktestPage from './pages/review/BacktestPage.vue';
import CapacityPage from './pages/review/CapacityPage.vue';
import EnergyPage from './pages/review/EnergyPage.vue';
import ServicePage from './pages/service/ServicePage.vue';

// One file loads sooner than a piece for each page. Only the editor, which is larger than all the rest, comes apart.
const pages = {
  '/': OverviewPage,
  '/services/:name': ServicePage,
  '/findings': FindingsPage,
  '/findings/:id': FindingPage,
  '/incidents': IncidentsPage,
  '/incidents/:id': IncidentPage,
  '/plans': PlansPage,
  '/plans/:id': PlanPage,
  '/fleet': ServersPage,
  '/fleet/services': ServicesPage,
  '/fleet/drift': DriftPage,
  '/operations': OperationsPage,
  '/operations/calendar': CalendarPage,
  '/operations/editor': () => import('./pages/operations/EditorPage.vue'),
  '/queries': RunningPage,
  '/queries/editor': TrialPage,
  '/queries/rules': RulesPage,
  '/controls': ControlsPage,
  '/backtest': BacktestPage,
  '/backtest/capacity': CapacityPage,
  '/energy': EnergyPage,
  '/nodes': NodesPage,
  '/audit': AuditPage,
  '/tokens': TokensPage,
  '/:unknown(.*)': MissingPage,
};

export function makeRouter(): Router {
  const router = createRouter({
    history: createWebHistory(),
    routes: [
      { path: '/sign-in', redirect: '/' },
      ...Object.entries(pages).map(([path, component]) => ({ path, component, props: path.includes(':') })),
    ],
    scrollBehavior: (to, from, saved) => saved ?? (to.path === from.path ? false : { top: 0 }),
  });
  // After an upgrade the editor's file has another name, which only a fresh page knows.
  router.onError((_, to, from) => from !== START_LOCATION && location.assign(to.fullPath));
  return router;
}
