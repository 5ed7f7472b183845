import { setTimeout as sleep } from 'node:timers/promises';
import { parcelOf } from '../monitor/agent/spool.js';
import type { HeadroomProcess } from './headroom-process.js';
import { healthySample, INTERVAL_MS, serverName } from './healthy-fleet.js';

/** Sends what a healthy fleet reports, spread evenly over each interval. */
export async function sendFleet(
  headroom: HeadroomProcess,
  servers: number,
  batchSize: number,
  forMs: number,
): Promise<void> {
  const requests = Math.ceil(servers / batchSize);
  const began = Date.now();
  // Agents settle a key after ten minutes; doing it after one interval puts that work within the run.
  const lastKeys: string[] = [];
  const inFlight = new Set<Promise<unknown>>();
  for (let sent = 0; sent < (forMs / INTERVAL_MS) * requests; sent++) {
    const early = began + (sent * INTERVAL_MS) / requests - Date.now();
    if (early > 0) await sleep(early);
    const time = Date.now();
    const first = (sent % requests) * batchSize;
    const rows = Array.from({ length: Math.min(batchSize, servers - first) }, (_, offset) => ({
      time,
      server: serverName(first + offset),
      ...healthySample(time),
    }));
    const { stream, body, name } = parcelOf('samples', rows);
    const delivery: Promise<unknown> = headroom.deliver(stream, body, name, lastKeys[sent % requests]).then(() => {
      lastKeys[sent % requests] = name;
      inFlight.delete(delivery);
    });
    inFlight.add(delivery);
  }
  await Promise.all(inFlight);
}
