import type { ControlView } from '../../../app/api/types.js';
import { path, post, request, withQuery } from '../../lib/api.js';
import { count, naturally, some } from '../../lib/quantities.js';

export const settable = {
  freeze: {
    title: 'Freeze',
    verb: 'Freeze',
    about: 'Stops every change, in one service or in all. Findings are still raised.',
  },
  hold: {
    title: 'Hold capacity',
    verb: 'Hold',
    about: 'Keeps at least so many servers serving for a time, such as through a sale.',
  },
  maintenance: {
    title: 'Maintenance',
    verb: 'Take servers',
    about: 'Headroom neither changes these servers nor counts on them.',
  },
};

/** One entry of the list: a control, or the maintenance of many servers that were taken together. */
export type Listed = ControlView & { readonly together?: readonly string[] };

const MOST_APART = 8;

export function listed(controls: readonly ControlView[]): Listed[] {
  const groups = Map.groupBy(controls, (control) =>
    control.kind === 'maintenance'
      ? JSON.stringify([control.by, control.since, control.until, control.reason])
      : control,
  );
  return [...groups.values()].flatMap((group): Listed[] =>
    group.length > MOST_APART
      ? [{ ...group[0]!, together: group.map(({ subject }) => subject).sort(naturally) }]
      : group,
  );
}

export const endMaintenance = (servers: readonly string[]): Promise<unknown> => post('/maintenance/end', { servers });

/** A control as a sentence, and the way to end it. */
export function describe(control: Listed): { text: string; verb: string; end(): Promise<unknown> } {
  const { service } = { service: undefined, ...control };
  switch (control.kind) {
    case 'freeze':
      return {
        text: `${service ?? 'Every service'} is frozen${control.allowGrowth ? ', though capacity may be added' : ''}`,
        verb: 'Lift',
        end: () => request('DELETE', withQuery('/freeze', { service })),
      };
    case 'hold':
      return {
        text: `${service} keeps at least ${count(control.servers, 'server')} serving`,
        verb: 'Release',
        end: () => request('DELETE', path`/holds/${control.service}`),
      };
    case 'maintenance':
      return {
        text: control.together ? `${some(control.together)} are in maintenance` : `${control.server} is in maintenance`,
        verb: 'Give back',
        end: () => endMaintenance(control.together ?? [control.server]),
      };
    case 'breaker':
      return {
        text: `Headroom has stopped acting on ${service}`,
        verb: 'Reset',
        end: () => post(path`/breakers/${control.service}/reset`),
      };
    case 'quiet':
      return {
        text: `${control.operation} is not proposed again${service ? ` for ${service}` : ''}`,
        verb: 'Allow again',
        end: () => request('DELETE', withQuery(path`/quiets/${control.operation}`, { service })),
      };
  }
}
