import { formatNames } from '../../knowledge/model/format.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { SiteFault, SitePath } from '../../knowledge/site/schema.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { MonitorService, MonitorSite } from '../site.js';
import { compilePattern } from './labels.js';
import { isPreset, measuresOf, presetGives } from './measures.js';
import { mappingOf, measureNames, presetNames, type Where } from './settings.js';

function* patternFaults(where: Where, at: SitePath): Generator<SiteFault> {
  for (const [label, condition] of Object.entries(where)) {
    try {
      if ('matches' in condition) compilePattern(condition.matches);
    } catch (error) {
      yield { path: [...at, 'where', label], message: `${messageOf(error)}; write an RE2 regular expression` };
    }
  }
}

export function* mappingFaults(site: MonitorSite, service: MonitorService): Generator<SiteFault> {
  const mapping = mappingOf(service);
  if (!mapping) return;
  const at = ['services', service.name, 'metrics'];
  if (!mapping.preset && measureNames.every((name) => !mapping[name])) {
    yield { path: at, message: 'metrics names no measure; add transactions, cpu, memory or a preset' };
  }
  yield* patternFaults(mapping.where, at);
  for (const name of measureNames) {
    const settings = mapping[name];
    if (settings === undefined) continue;
    const path = [...at, name];
    const text = typeof settings === 'string' ? settings : 'preset' in settings ? settings.preset : undefined;
    if (typeof settings !== 'string') yield* patternFaults(settings.where, path);
    if (text === undefined) {
      const metric = String(Object.entries(settings).find(([key]) => ['rate', 'gauge', 'mean'].includes(key))![1]);
      if (!/^[\w:./-]+$/.test(metric))
        yield { path, message: `"${metric}" is not a metric's name; put labels under where` };
    } else if (isPreset(text) && !presetGives(text, name)) {
      yield { path, message: `${text} does not give ${name}; write { rate: METRIC } or { gauge: METRIC }` };
    } else if (!isPreset(text) && !mapping.prometheus) {
      const advice = `add prometheus: URL, write { rate: METRIC } or { gauge: METRIC }, or name a preset (${suggest(text, presetNames)})`;
      yield { path, message: `"${text}" is PromQL, which only Prometheus can answer; ${advice}` };
    }
  }
  const needy = measuresOf(service).find(({ needsCores }) => needsCores);
  if (!needy) return;
  const servers = service.pool
    ? [{ name: 'pool.server', ...service.pool.server }]
    : [...site.servers.values()].filter((server) => server.service === service.name);
  const coreless = servers.filter(({ cores }) => cores === undefined).map(({ name }) => name);
  if (coreless.length > 0) {
    yield {
      path: at,
      message: `${needy.source} gives CPU in cores, not percent; add cores to ${formatNames(coreless, 3)}`,
    };
  }
}
