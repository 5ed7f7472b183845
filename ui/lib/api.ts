import { shallowRef } from 'vue';
import type { SessionView } from '../../app/api/types.js';

export type Parameters = Readonly<Record<string, string | number | boolean | null | undefined>>;

/** Unset until the server has said who is signed in. */
export const session = shallowRef<SessionView>();

/** A refusal by the API, or with status 0, no answer at all. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A template tag for paths, which keeps each name one segment. */
export const path = (parts: TemplateStringsArray, ...names: readonly string[]): string =>
  String.raw(parts, ...names.map(encodeURIComponent));

export function withQuery(route: string, parameters: Parameters): string {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? '') !== '');
  return given.length > 0
    ? `${route}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`
    : route;
}

export const apiUrl = (route: string): string => `/api/v1${route}`;

export async function request<T>(method: string, route: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const headers = { 'content-type': 'application/json', 'x-csrf-token': session.value?.csrfToken ?? '' };
  const response = await fetch(apiUrl(route), { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError('Headroom does not answer. Check that it is running and that you can reach it.', 0);
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as T;
  if (response.status === 401 && session.value) session.value = { ...session.value, actor: null };
  // A proxy in front of Headroom answers with a page of its own.
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(
    problem.detail ?? `The server answered ${response.status} ${response.statusText}.`,
    response.status,
  );
}

export const get = <T>(route: string, signal?: AbortSignal): Promise<T> => request('GET', route, undefined, signal);
export const post = <T>(route: string, body: object = {}): Promise<T> => request('POST', route, body);
