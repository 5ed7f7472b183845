import { formatCount } from '../../knowledge/model/format.js';
import { SiteError } from '../../knowledge/site/parse.js';
import { isScenarioTest } from '../../knowledge/site/source.js';
import { loadSite, type WholeSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printableLines, printRows } from './output.js';

function reportFaults(error: SiteError, format: Format): void {
  process.exitCode = 1;
  if (format !== 'table') return printRows(error.faults, format);
  console.log(printableLines(error.message));
  console.error(`${formatCount(error.faults.length, 'fault')}.`);
}

function reportValid(folder: string, site: WholeSite, format: Format): void {
  const live = [...site.services.values()].filter(({ mode }) => mode === 'live').length;
  const counts = {
    service: site.services.size,
    server: site.servers.size,
    operation: Object.keys(site.operations).length,
    rule: Object.keys(site.rules).length,
  };
  // The other formats list faults, so that a program sees one shape either way.
  if (format !== 'table') return printRows([], format, { columns: ['file', 'line', 'column', 'message'] });
  const parts = Object.entries(counts).map(([noun, count]) => formatCount(count, noun));
  console.log(
    `${folder} is valid: ${parts.join(', ')}; ${live === 0 ? 'all in shadow mode' : `${formatCount(live, 'service')} live`}.`,
  );
}

async function tryDrivers(site: WholeSite, format: Format): Promise<void> {
  const { probeDrivers } = await import('../../execute/probe.js');
  const { probePrometheus } = await import('../../monitor/prometheus/probe.js');
  const results = (await Promise.all([probeDrivers(site, new AbortController().signal), probePrometheus(site)])).flat();
  printRows(results, format, { empty: 'The site has no driver to try.' });
  if (results.some(({ result }) => result === 'failed')) process.exitCode = 1;
}

export async function check(folder: string, { connect, format }: { connect?: boolean; format: Format }): Promise<void> {
  let site: WholeSite;
  try {
    site = loadSite(folder);
    if (Object.keys(site.source.files).some(isScenarioTest)) {
      (await import('../../scenarios/simulator/read-scenarios.js')).readScenarios(site);
    }
  } catch (error) {
    if (error instanceof SiteError) return reportFaults(error, format);
    throw error;
  }
  if (!connect || format === 'table') reportValid(folder, site, format);
  if (connect) await tryDrivers(site, format);
}
