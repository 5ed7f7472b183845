import type { EnergyLedger } from '../../../app/api/types.js';
import { session } from '../../lib/api.js';
import { useLive, type Live } from '../../lib/live.js';
import { MINUTE } from '../../lib/time.js';

/** Savings grow slowly, except in the demo, which lasts minutes. */
export const useLedger = (route: () => string | undefined): Live<EnergyLedger> =>
  useLive(route, session.value?.demo ? 5000 : 5 * MINUTE);
