import type { Director } from '../../scenarios/demo/director.js';
import { defineRoute, type Route } from '../api/route.js';

export type { DemoView } from '../../scenarios/demo/director.js';

export const demoRoutes = (director: Director): Route[] => [
  defineRoute({
    method: 'get',
    path: '/api/v1/demo',
    role: 'viewer',
    summary: "The demo's scenes and its traffic",
    handle: () => director.view(),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/demo/scenes/:name',
    role: 'operator',
    summary: 'Play a scene of the demo',
    handle: ({ params }) => director.choose(params.name).then(() => director.view()),
  }),
];
