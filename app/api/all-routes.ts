import { readdirSync } from 'node:fs';
import type { Route } from './route.js';

/** Every route that a file in routes/ exports. */
export async function allRoutes(): Promise<Route[]> {
  const folder = new URL('routes/', import.meta.url);
  const files = readdirSync(folder).filter((file) => !/\.(test|fixture)\./.test(file));
  const modules: { routes: Route[] }[] = await Promise.all(files.map((file) => import(new URL(file, folder).href)));
  return modules.flatMap((module) => module.routes);
}
