import { stringify } from 'yaml';
import { formatTime } from '../../../knowledge/model/format.js';
import type { Pattern } from '../../../knowledge/model/plan.js';
import { parseYaml, type YamlDocument } from '../../../knowledge/site/documents.js';
import { isScenarioTest } from '../../../knowledge/site/source.js';
import { describeEvent } from '../../../plan/describe.js';
import { isTimer } from '../../../plan/dsl/events.js';
import { actionsOf, type Parameter } from '../../../plan/dsl/operation.js';
import { nextFiring } from '../../../plan/timers/firings.js';
import type { WholeSite } from '../../../workflows/loop/site.js';

interface Declared {
  readonly name: string;
  readonly file: string;
  readonly line: number;
}

export interface OperationView extends Declared {
  readonly description: string | null;
  readonly pattern: Pattern;
  readonly event: string;
  readonly actions: readonly string[];
  readonly approval: 'auto' | 'required';
  readonly next: string | null;
  /** Not so where its actions need a finding. */
  readonly runsByHand: boolean;
  readonly parameters: Readonly<Record<string, Parameter>>;
}

export interface RuleView extends Declared {
  /** As YAML, on one line. */
  readonly written: string;
}

export interface FiringView {
  readonly time: string;
  readonly operation: string;
}

const parsed = new WeakMap<WholeSite, YamlDocument[]>();

function documentWith(site: WholeSite, at: readonly string[]): YamlDocument {
  if (!parsed.has(site)) {
    const files = Object.entries(site.source.files).filter(([file]) => /\.ya?ml$/i.test(file) && !isScenarioTest(file));
    parsed.set(
      site,
      files.flatMap(([file, text]) => parseYaml(file, text).documents),
    );
  }
  return parsed
    .get(site)!
    .reduce((best, document) => (document.locate(at).depth > best.locate(at).depth ? document : best));
}

function declared(site: WholeSite, section: 'operations' | 'rules', name: string): Declared {
  const { file, line } = documentWith(site, [section, name]).locate([section, name]);
  return { name, file, line };
}

export const operationViews = (site: WholeSite, now: number): OperationView[] =>
  Object.entries(site.operations).map(([name, operation]) => {
    const next = nextFiring(site, name, now);
    return {
      ...declared(site, 'operations', name),
      description: operation.description ?? null,
      pattern: operation.pattern,
      event: describeEvent(site, operation.event),
      actions: [...new Set(actionsOf(operation).map(({ action }) => action))],
      approval: operation.approval.auto || operation.pattern === 'notification' ? 'auto' : 'required',
      next: next === undefined ? null : formatTime(next),
      runsByHand: operation.event.kind === 'manual' || isTimer(operation.event),
      parameters: operation.parameters,
    };
  });

export const ruleViews = (site: WholeSite): RuleView[] =>
  Object.keys(site.rules).map((name) => {
    const { rules } = documentWith(site, ['rules', name]).value as { rules?: Record<string, unknown> };
    const written = stringify(rules?.[name] ?? {}, {
      schema: 'failsafe',
      collectionStyle: 'flow',
      lineWidth: 0,
    }).trim();
    return { ...declared(site, 'rules', name), written };
  });
