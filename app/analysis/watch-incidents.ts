import type { Analyzer } from '../../analyze/analyzer.js';
import { WINDOW_STEPS } from '../../analyze/incidents/resemblance.js';
import { StepMeans } from '../../analyze/incidents/steps.js';
import type { Incident } from '../../knowledge/model/incident.js';
import { listIncidentIds, listIncidents } from '../../knowledge/store/incidents.js';
import type { Surroundings } from './processor.js';

const LOOK_EVERY_MS = 1000;

const watched = new WeakMap<Analyzer, { looked: number; ids?: string }>();

/** Keeps an analyzer told of the marked incidents, and of the last minutes of each server when one is new. */
export async function watchIncidents(analyzer: Analyzer, { db, history, insist }: Surroundings): Promise<void> {
  const { looked = -Infinity, ids } = watched.get(analyzer) ?? {};
  if (analyzer.quiet || performance.now() - looked < LOOK_EVERY_MS || analyzer.time === -Infinity) return;
  let changed: Incident[] | undefined;
  await insist(async () => {
    const stored = (await listIncidentIds(db)).join();
    if (stored !== ids) changed = await listIncidents(db);
    watched.set(analyzer, { looked: performance.now(), ids: stored });
  });
  for (const stepMs of changed ? analyzer.incidents.setIncidents(changed, analyzer.time) : []) {
    await insist(async () => {
      const steps = new StepMeans(Math.floor(analyzer.time / stepMs) * stepMs, stepMs, WINDOW_STEPS);
      for await (const batch of history.read({ stream: 'samples', ...steps.span })) steps.add(batch);
      analyzer.incidents.warm(steps);
    });
  }
}
