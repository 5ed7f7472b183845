import { createRouter, createWebHistory, type Router } from 'vue-router';

const pages = {
  '/': () => import('./pages/overview/OverviewPage.vue'),
  '/services/:name': () => import('./pages/service/ServicePage.vue'),
  '/findings': () => import('./pages/findings/FindingsPage.vue'),
  '/findings/:id': () => import('./pages/findings/FindingPage.vue'),
  '/incidents': () => import('./pages/incidents/IncidentsPage.vue'),
  '/incidents/:id': () => import('./pages/incidents/IncidentPage.vue'),
  '/plans': () => import('./pages/plans/PlansPage.vue'),
  '/plans/:id': () => import('./pages/plans/PlanPage.vue'),
  '/fleet': () => import('./pages/fleet/ServersPage.vue'),
  '/fleet/services': () => import('./pages/fleet/ServicesPage.vue'),
  '/fleet/drift': () => import('./pages/fleet/DriftPage.vue'),
  '/operations': () => import('./pages/operations/OperationsPage.vue'),
  '/operations/calendar': () => import('./pages/operations/CalendarPage.vue'),
  '/operations/editor': () => import('./pages/operations/EditorPage.vue'),
  '/queries': () => import('./pages/queries/RunningPage.vue'),
  '/queries/editor': () => import('./pages/queries/TrialPage.vue'),
  '/queries/rules': () => import('./pages/queries/RulesPage.vue'),
  '/controls': () => import('./pages/controls/ControlsPage.vue'),
  '/backtest': () => import('./pages/review/BacktestPage.vue'),
  '/backtest/capacity': () => import('./pages/review/CapacityPage.vue'),
  '/energy': () => import('./pages/review/EnergyPage.vue'),
  '/nodes': () => import('./pages/admin/NodesPage.vue'),
  '/audit': () => import('./pages/admin/AuditPage.vue'),
  '/tokens': () => import('./pages/admin/TokensPage.vue'),
  '/:unknown(.*)': () => import('./pages/MissingPage.vue'),
};

export function makeRouter(): Router {
  return createRouter({
    history: createWebHistory(),
    routes: [
      { path: '/sign-in', redirect: '/' },
      ...Object.entries(pages).map(([path, component]) => ({ path, component, props: path.includes(':') })),
    ],
    scrollBehavior: (to, from, saved) => saved ?? (to.path === from.path ? false : { top: 0 }),
  });
}
