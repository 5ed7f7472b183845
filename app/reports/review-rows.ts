import type { CapacityReview } from '../../scenarios/review/review.js';

/** A flat row for each service, without what only plots use. */
export const reviewRows = ({ services }: CapacityReview): object[] =>
  services.map(({ daily_peaks, forecast, notes, ...figures }) => ({ ...figures, notes: notes.join(' ') }));
