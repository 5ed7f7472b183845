import { path, withQuery } from './api.js';

export const serviceLink = (service: string, server?: string): string =>
  withQuery(path`/services/${service}`, { server });
export const planLink = (id: string): string => path`/plans/${id}`;
export const findingLink = (id: string): string => path`/findings/${id}`;
export const incidentLink = (id: string): string => path`/incidents/${id}`;
export const fileLink = (file: string, line?: number): string => withQuery('/operations/editor', { file, line });
