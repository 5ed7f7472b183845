import type { Route } from './route.js';

const modules = import.meta.glob<{ routes: Route[] }>('./routes/*.ts', { eager: true });

/** Every route that a file in routes/ exports. */
export const allRoutes = (): Route[] => Object.values(modules).flatMap(({ routes }) => routes);
