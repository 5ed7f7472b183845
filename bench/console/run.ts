// How soon each page of the console is usable, and what it downloads, against a real Headroom with a large fleet.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { execaSync } from 'execa';
import { chromium, type BrowserContext } from 'playwright-core';
import { median } from 'simple-statistics';
import { formatTable } from '../../app/cli/output.js';
import { HeadroomProcess, scratchFolder, usageOf } from '../headroom-process.js';
import { INTERVAL_MS } from '../healthy-fleet.js';
import { madeServices, samplesAt, siteText } from './fleet.js';
import { seedHistory } from './seed.js';

const { values: options } = parseArgs({
  options: {
    servers: { type: 'string', default: '10000' },
    services: { type: 'string', default: '50' },
    runs: { type: 'string', default: '3' },
  },
});

const services = madeServices(Number(options.servers), Number(options.services));
const data = scratchFolder();
const headroom = await HeadroomProcess.start({ 'site.yaml': siteText(services) }, data);
const url = `http://127.0.0.1:${headroom.port}`;

async function send(): Promise<void> {
  const time = Date.now();
  const rows = samplesAt(services, time).map((row) => JSON.stringify(row));
  await headroom.deliver('samples', rows.join('\n'), String(time));
}
const began = Date.now();
await send();
const sender = setInterval(() => void send(), INTERVAL_MS);
// Stored after the start, so that the analysis does not spend the benchmark's first minutes warming up on it.
console.error(`Stored ${await seedHistory(data, services, began)} rows of history.`);

async function firstOf(list: string): Promise<string> {
  for (let tries = 0; tries < 600; tries++, await sleep(1000)) {
    const [first] = JSON.parse((await headroom.call('GET', `/api/v1/${list}?limit=1`)).text).items;
    if (first) return first.id;
  }
  throw new Error(`Headroom made no ${list}.`);
}

const [largest, server] = [services[0]!.name, services[0]!.servers[0]];
const chart = '.uplot canvas';
/** Each page, and what must be drawn on it, besides there being nothing left that is loading. */
const pages = {
  '/': 'canvas',
  [`/services/${largest}`]: chart,
  [`/services/${largest}?from=now-24h`]: chart,
  [`/services/${largest}?from=now-30d`]: chart,
  [`/services/${largest}?server=${server}`]: chart,
  [`/services/${largest}?server=${server}&from=now-30d`]: chart,
  '/findings': '.rows',
  [`/findings/${await firstOf('findings')}`]: chart,
  '/plans': '.rows',
  [`/plans/${await firstOf('plans')}`]: chart,
  '/fleet?sort=cpu': 'canvas',
  '/fleet/services': 'table',
  '/fleet/drift': 'section',
  '/operations': '.rows',
  '/operations/calendar': '.days',
  '/operations/editor': '.cm-line',
  '/queries': 'table',
  '/queries/editor': '.stack:has(.cm-line) table',
  '/queries/rules': 'section',
  '/nodes': 'table',
  '/controls': 'section',
  '/energy': '.tiles',
  '/backtest': 'form',
  '/audit': '.rows',
  '/tokens': 'table',
};

const browser = await chromium.launch({ executablePath: execaSync('which', ['chromium']).stdout });
const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
await context.request.post(`${url}/api/v1/session`, { data: { token: headroom.token } });

interface Load {
  readonly ms: number;
  /** With the overview's energy tile too, which is asked for only once the rest is there. */
  readonly wholeMs: number;
  readonly bytes: number;
  /** CPU time meanwhile: of all of Headroom, its analysis included, and of the page's main thread. */
  readonly serverMs: number;
  readonly browserMs: number;
}

/** From the start of a navigation with nothing cached, to the frame after the page is drawn. */
async function load(session: BrowserContext, path: string, drawn: string): Promise<Load> {
  const page = await session.newPage();
  const tools = await session.newCDPSession(page);
  await tools.send('Network.clearBrowserCache');
  await page.addInitScript(`const drawnWithout = (busy) => new Promise((resolve) => {
    const look = () => document.querySelector('main ${drawn}') && !document.querySelector(busy)
      ? requestAnimationFrame(() => resolve(performance.now()))
      : performance.now() > 60000 ? resolve(NaN) : requestAnimationFrame(look);
    look();
  });
  window.loaded = Promise.all(['main [aria-busy]:not(.tile)', '[aria-busy]'].map(drawnWithout)).then(([ms, wholeMs]) => ({
    ms,
    wholeMs,
    bytes: performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
  }))`);
  await tools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const before = usageOf(headroom.pid).cpuSeconds;
  await page.goto(url + path, { waitUntil: 'commit' });
  const result = await page.evaluate<Pick<Load, 'ms' | 'wholeMs' | 'bytes'>>('window.loaded');
  const serverMs = 1000 * (usageOf(headroom.pid).cpuSeconds - before);
  const { metrics } = await tools.send('Performance.getMetrics');
  await page.close();
  return { ...result, serverMs, browserMs: 1000 * metrics.find(({ name }) => name === 'TaskDuration')!.value };
}

const loadsOf = new Map(Object.keys(pages).map((page) => [page, [] as Load[]]));
for (let run = 0; run < Number(options.runs); run++) {
  for (const [page, drawn] of Object.entries(pages)) {
    const one = await load(context, page, drawn);
    console.error(`${page}: ${Math.round(one.ms)} ms`);
    loadsOf.get(page)!.push(one);
  }
}
const rows = Array.from(loadsOf, ([page, loads]) => {
  const middle = (figure: keyof Load): number => Math.round(median(loads.map((one) => one[figure])));
  return {
    page,
    'median ms': middle('ms'),
    'worst ms': Math.round(Math.max(...loads.map(({ ms }) => ms))),
    'whole ms': middle('wholeMs'),
    'server CPU ms': middle('serverMs'),
    'browser CPU ms': middle('browserMs'),
    'kB, with data': Math.round(middle('bytes') / 1000),
  };
});
console.log(formatTable(rows));
clearInterval(sender);
await browser.close();
await headroom.stop();
