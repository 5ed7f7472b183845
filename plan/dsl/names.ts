import type { Task } from '../../knowledge/site/task.js';

/** What expressions and placeholders may name, each with a value of its type. */
export const findingFields = {
  id: '',
  kind: '',
  cause: '',
  service: '',
  server: '',
  affected: [] as readonly string[],
  servers: 1,
  resource: '',
  rule: '',
  query: '',
  source: '',
  summary: '',
  began: 1,
  time: 1,
};

export const serviceFields = {
  name: '',
  min_servers: 1,
  max_servers: 1,
  servers: 1,
  serving: 1,
  load: 1,
  peak: 1,
  needed: 1,
  wanted: 1,
};

/** Drivers fill in the others, such as `{server}`. Braces that name nothing known are plain text. */
export const PLACEHOLDER = /(?<![$%])\{((?:finding|parameters|service|count)\.[\w.]+|operation)\}/g;

export const placeholdersIn = (text: string): string[] => Array.from(text.matchAll(PLACEHOLDER), ([, name]) => name!);

export const placeholdersOf = (task: Task): string[] => placeholdersIn(JSON.stringify(task));

export const expressionFunctions = {
  count: (servers: unknown): number => (Array.isArray(servers) ? servers.length : Number(servers !== null)),
};
