// Gives a running Headroom two hours of history, in which web1 leaked, and then has web2 leak in the same way.
import { setTimeout as sleep } from 'node:timers/promises';

const { HEADROOM_URL: url = 'http://127.0.0.1:7700', HEADROOM_ADMIN_TOKEN: token } = process.env;
const LEAK_MS = 120_000;
const start = Math.floor(Date.now() / 1000) * 1000;
const strikes: Readonly<Record<string, number>> = { web1: start - 30 * 60_000, web2: start + LEAK_MS };

function samplesAt(time: number): string[] {
  return ['web1', 'web2', 'web3'].map((server) => {
    const left = ((strikes[server] ?? Infinity) - time) / LEAK_MS;
    const leaked = left >= 0 && left < 1 ? 1 - left : 0;
    const transactions = 50 + Math.round(6 * Math.random());
    const memory = Math.round(8e8 * (1 + leaked + 0.02 * Math.random()));
    return JSON.stringify({ time, server, transactions, cpu: 0.4 * transactions, memory, latency: 0.05 });
  });
}

async function send(lines: readonly string[], query = ''): Promise<void> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/x-ndjson' };
  const response = await fetch(`${url}/api/v1/streams/samples${query}`, {
    method: 'POST',
    headers,
    body: lines.join('\n'),
  });
  if (!response.ok) throw new Error(await response.text());
}

await send(Array.from({ length: 7200 }, (_, back) => samplesAt(start - 1000 * back)).flat(), '?backfill=true');
console.log('web1 ran out of memory half an hour ago, and web2 begins to leak now. Run a remedy, then mark the first:');
console.log('headroom run clear-caches');
console.log(
  `headroom incidents mark "Cache leak" --server web1 --at ${new Date(strikes.web1!).toISOString()} --lead 2m --plan ID`,
);
while (Date.now() < strikes.web2!) {
  await sleep(1000 - (Date.now() % 1000));
  await send(samplesAt(Date.now()));
}
