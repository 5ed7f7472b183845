import { formatNames } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { reviewCapacity, type CapacityReview } from '../../scenarios/review/review.js';
import type { ReviewWhatIf } from '../../scenarios/review/service-review.js';
import { loadSite } from '../../workflows/loop/site.js';
import { reviewPage } from '../reports/review-page.js';
import { reviewRows } from '../reports/review-rows.js';
import { Client } from './client.js';
import { printFigures, saveFile } from './figures.js';
import type { LoadOptions, Written } from './load-options.js';
import { withLoadSource } from './load-source.js';
import type { Format } from './options.js';
import { printRecord } from './output.js';

interface ReportOptions extends LoadOptions, ReviewWhatIf, Written {
  readonly service?: string;
  readonly html?: string;
  readonly format: Format | 'html';
}

const columns = [
  'service',
  'peak',
  'capacity',
  'growth',
  'runs_out',
  'runs_out_earliest',
  'runs_out_latest',
  'order_by',
  'servers_to_add',
  'yearly_cost_always_on',
  'past_error',
];

function reviewSite(folder: string, options: ReportOptions): Promise<CapacityReview> {
  const site = loadSite(folder);
  if (options.demand !== undefined && options.service === undefined && site.services.size > 1) {
    throw new UserError(
      `A demand file holds one service's load; name it with --service: ${formatNames([...site.services.keys()])}.`,
    );
  }
  return withLoadSource(site, options, 366, (source) => reviewCapacity(site, source, options, options.service));
}

const ask = ({ url, service, lose, from, to, written }: ReportOptions): Promise<CapacityReview> =>
  new Client({ url }).get('/api/v1/report', { ...written, service, lose, from, to });

export async function report(folder: string | undefined, options: ReportOptions): Promise<void> {
  const review = await (folder === undefined ? ask(options) : reviewSite(folder, options));
  if (options.html !== undefined) await saveFile(options.html, reviewPage(review));
  if (options.format === 'html') return void process.stdout.write(reviewPage(review));
  if (options.format === 'json') return printRecord(review, 'json');
  const notes = [
    ...review.services.flatMap(({ service, notes: own }) => own.map((note) => `${service}: ${note}`)),
    ...review.without_load.map((service) => `${service}: No load is recorded.`),
  ];
  printFigures(reviewRows(review), options.format, { columns, shares: ['growth', 'past_error'], notes });
}
