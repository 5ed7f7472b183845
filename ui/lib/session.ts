import type { Role, SessionView } from '../../app/api/types.js';
import { get, post, request, session } from './api.js';

export async function loadSession(): Promise<void> {
  session.value = await get<SessionView>('/session');
}

export async function signIn(token: string): Promise<void> {
  await post('/session', { token });
  await loadSession();
}

export async function signOut(): Promise<void> {
  await request('DELETE', '/session');
  await loadSession();
}

/** Only for what to offer; the API decides. */
export const may = (role: Role): boolean =>
  session.value?.actor?.roles.some((own) => own === role || own === 'admin') ?? false;

/** For `v-bind` on a button that needs a role. */
export const needs = (role: Role): { disabled?: true; title?: string } =>
  may(role) ? {} : { disabled: true, title: `Needs the ${role} role` };
