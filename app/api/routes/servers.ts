import { z } from 'zod';
import { isServing, type FleetServer } from '../../../knowledge/cms/fleet.js';
import { formatTime } from '../../../knowledge/model/format.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import { DAY_MS } from '../../../knowledge/model/time.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { readServerHistory, type ServerHistoryEntry } from '../../../knowledge/store/servers.js';
import { requireService } from '../../../workflows/loop/controls.js';
import { defineRoute, pageOf, pageQuery, timeParameter, type Page } from '../route.js';

const WEEK_MS = 7 * DAY_MS;

export interface ServerView extends Omit<ServerState, 'since'>, Pick<FleetServer, 'labels' | 'protected'> {
  readonly serving: boolean;
  /** Null until a change of power has been seen. */
  readonly since: string | null;
}

export type ServerHistoryView = Omit<ServerHistoryEntry, 'time'> & { readonly time: string };

const serverView = ({ state, labels, protected: isProtected }: FleetServer): ServerView => ({
  ...state,
  serving: isServing(state),
  since: state.since > 0 ? formatTime(state.since) : null,
  labels,
  protected: isProtected,
});

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/servers',
    role: 'viewer',
    summary: 'List servers and pool members, with their observed state',
    query: z.object({
      service: z.string().optional(),
      power: z.enum(['on', 'off', 'starting', 'stopping', 'unknown']).optional(),
      ...pageQuery,
    }),
    handle: ({ context, query: { service, power, after, limit } }): Promise<Page<ServerView>> =>
      context.operations.loop.transact(async (desk) => {
        if (service !== undefined) requireService(desk, service);
        const servers = service === undefined ? desk.fleet.all() : desk.fleet.serversOf(service);
        const first = after === undefined ? 0 : servers.findIndex(({ name }) => name === after) + 1;
        if (after !== undefined && first === 0)
          throw new UserError(`${after} has left the list; read it again from the start.`, 'conflict');
        const matching = servers.slice(first).filter(({ state }) => state.power === (power ?? state.power));
        return pageOf(matching.slice(0, limit + 1).map(serverView), limit, ({ name }) => name);
      }),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/servers/:name/history',
    role: 'viewer',
    summary: "A server's changes of state, oldest first, beginning with the state it had at `from`",
    query: z.object({ from: timeParameter.optional(), to: timeParameter.optional() }),
    async handle({ context, params, query }): Promise<Page<ServerHistoryView>> {
      const { to = Date.now() + 1, from = to - WEEK_MS } = query;
      const entries = await readServerHistory(context.db, { from, to, server: params.name });
      if (entries.length === 0 && !context.site().servers.has(params.name))
        throw new UserError(`There is no server "${params.name}".`, 'missing');
      return { items: entries.map((entry) => ({ ...entry, time: formatTime(entry.time) })), next: null };
    },
  }),
];
