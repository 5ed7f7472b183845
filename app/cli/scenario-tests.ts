import path from 'node:path';
import { formatCount } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { readScenarios } from '../../scenarios/simulator/read-scenarios.js';
import { runScenario } from '../../scenarios/simulator/run-scenario.js';
import { loadSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';

export async function runScenarioTests(
  folder: string,
  { only, format }: { only?: string; format: Format },
): Promise<void> {
  const site = loadSite(folder);
  const all = readScenarios(site);
  if (all.length === 0)
    throw new UserError(
      `${folder} has no tests; add a *.test.yaml file, like the one that "headroom init" writes.`,
      'missing',
    );
  const chosen = all.filter(({ name }) => name.toLowerCase().includes(only?.toLowerCase() ?? ''));
  if (chosen.length === 0) throw new UserError(`No test has "${only}" in its name.`, 'missing');

  const results = [];
  for (const placed of chosen) {
    const faults = await runScenario(site, placed);
    const failures = faults.map(
      ({ file, line, column, message }) => `${path.join(folder, file)}:${line}:${column}: ${message}`,
    );
    const result = failures.length === 0 ? 'passed' : 'failed';
    results.push({ test: placed.name, file: placed.locate([]).file, result, failures });
    if (format !== 'table') continue;
    const lines = [`${result}  ${placed.name}`, ...failures.flatMap((failure) => `  ${failure}`.split('\n'))];
    console.log(lines.map(printable).join('\n'));
  }
  const failed = results.filter(({ result }) => result === 'failed').length;
  if (format === 'table')
    console.log(`\n${formatCount(results.length, 'test')}: ${results.length - failed} passed, ${failed} failed.`);
  else printRows(results, format);
  if (failed > 0) process.exitCode = 1;
}
