import type { Role } from '../../app/api/types.js';
import type { IconName } from '../components/icons.js';

export interface Destination {
  readonly to: string;
  readonly label: string;
  readonly icon: IconName;
  /** Pressed after `g`. */
  readonly key: string;
  readonly role?: Role;
}

export const navigation: Readonly<Record<string, readonly Destination[]>> = {
  Watch: [
    { to: '/', label: 'Overview', icon: 'overview', key: 'o' },
    { to: '/findings', label: 'Findings', icon: 'alert', key: 'f' },
    { to: '/fleet', label: 'Fleet', icon: 'fleet', key: 's' },
    { to: '/queries', label: 'Queries and rules', icon: 'code', key: 'q' },
  ],
  Act: [
    { to: '/plans', label: 'Plans', icon: 'plans', key: 'p' },
    { to: '/operations', label: 'Operations', icon: 'operations', key: 'r' },
    { to: '/controls', label: 'Freeze and holds', icon: 'pause', key: 'h' },
  ],
  Review: [
    { to: '/incidents', label: 'Past incidents', icon: 'search', key: 'i' },
    { to: '/backtest', label: 'Back-test', icon: 'history', key: 'b' },
    { to: '/energy', label: 'Energy', icon: 'energy', key: 'e' },
  ],
  Manage: [
    { to: '/audit', label: 'Audit trail', icon: 'audit', key: 'a' },
    { to: '/tokens', label: 'Tokens', icon: 'key', key: 't', role: 'admin' },
    { to: '/nodes', label: 'Nodes', icon: 'nodes', key: 'n' },
  ],
};

export const destinations = Object.values(navigation).flat();
