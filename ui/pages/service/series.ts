import type { ServiceSeries } from '../../../app/api/types.js';
import { path, session, withQuery } from '../../lib/api.js';
import { useLive, type Live } from '../../lib/live.js';
import { MINUTE } from '../../lib/time.js';

interface Wanted {
  readonly service: string;
  readonly server?: string;
  readonly from: string;
  readonly to: string;
}

export const usualSpan = (): string => (session.value?.demo ? '5m' : '1h');

/** Asks again about once a step, since nothing new can be drawn sooner. */
export function useSeries(wanted: () => Wanted): Live<ServiceSeries> {
  const series: Live<ServiceSeries> = useLive(
    () => {
      const { service, ...rest } = wanted();
      return withQuery(path`/services/${service}/series`, rest);
    },
    () => Math.min(MINUTE, Math.max(2000, series.data?.stepMs ?? 0)),
  );
  return series;
}
