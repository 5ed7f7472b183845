import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { temporalRuntime } from './runtime.js';
import { workflowBundle } from './worker.js';

// A failure here means that workflows open during an upgrade would break. Guard the change with `patched`, and add
// histories of the new code: HEADROOM_SAVE_HISTORIES=v2 npx vitest run workflows/temporal/operations.test.ts
const folder = path.join(import.meta.dirname, 'fixtures');
const saved = readdirSync(folder).map((name) => ({ name, text: readFileSync(path.join(folder, name), 'utf8') }));

test('saved histories replay, and one of other code does not', async () => {
  temporalRuntime({ info() {}, warn() {}, error() {} });
  const altered = { name: 'altered', text: saved[0].text.replace('"name":"review"', '"name":"finish"') };
  const histories = [...saved, altered].map(({ name, text }) => ({ workflowId: name, history: JSON.parse(text) }));
  const failed = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (error) failed.push(workflowId);
  }
  expect(saved.length).toBeGreaterThanOrEqual(3);
  expect(failed).toEqual(['altered']);
});
