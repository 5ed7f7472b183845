// Message rules through the Analyzer, findings included, beside the same rules as a query each.
import { parseArgs } from 'node:util';
import { Analyzer } from '../../analyze/analyzer.js';
import { Engine, type Batch } from '../../analyze/cql/index.js';
import { analyzePart, type AnalyzeSite } from '../../analyze/site.js';
import { streamDeclarations } from '../../analyze/statements.js';
import { printRecord, printRows } from '../../app/cli/output.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import { parseSite } from '../../knowledge/site/parse.js';
import { parseDuration } from '../../knowledge/site/quantities.js';
import { siteSource } from '../../knowledge/site/source.js';
import { cpuSecondsOf } from '../cpu.js';
import { messageBatches, mixedRules, textRules, type BenchRule } from './workload.js';

const { values } = parseArgs({
  options: { rules: { type: 'string', default: '1000' }, messages: { type: 'string', default: '10000000' } },
});
const [ruleCount, messageCount] = [Number(values.rules), Number(values.messages)];

type Rules = Record<string, BenchRule>;
type Target = Pick<Analyzer, 'push' | 'advance'> & { opened(): number };

const siteOf = (rules: Rules): AnalyzeSite =>
  parseSite(siteSource('/', { 'site.yaml': JSON.stringify({ rules }) }), analyzePart);

function shared(rules: Rules): Target & { analyzer: Analyzer } {
  let opened = 0;
  const analyzer = new Analyzer(siteOf(rules), {
    finding: ({ change }) => void (opened += Number(change === 'opened')),
    need() {},
    services() {},
  });
  return {
    analyzer,
    push: (stream, batch) => analyzer.push(stream, batch),
    advance: (time) => analyzer.advance(time),
    opened: () => opened,
  };
}

function queryEach(rules: Rules): Target {
  let opened = 0;
  const engine = new Engine();
  engine.register(streamDeclarations().messages!);
  for (const [index, rule] of Object.values(rules).entries()) {
    if (!('match' in rule)) continue;
    const conditions = Object.entries(rule.match).map(([column, value]) => `${column} = '${value}'`);
    engine.register(`REGISTER QUERY q${index} SELECT source FROM messages [RANGE ${parseDuration(rule.within)} MILLISECONDS]
      WHERE ${conditions.join(' AND ')} GROUP BY source HAVING COUNT(*) >= ${rule.count};`);
    engine.subscribe(`q${index}`, ({ sign }) => void (opened += Number(sign === '+')));
  }
  return {
    push: (stream, batch) => void engine.push(stream, batch),
    advance: (time) => engine.advance(time),
    opened: () => opened,
  };
}

function feed(target: Target, batches: readonly Batch[]): void {
  for (const batch of batches) {
    target.push('messages', batch);
    target.advance(timesOf(batch)[batch.length - 1]!);
  }
}

/** The first fifth warms up and fills the windows. */
function measure(workload: string, target: Target, batches: readonly Batch[]): object {
  const timed = batches.slice(batches.length / 5);
  feed(target, batches.slice(0, -timed.length));
  const rate = (timed.length * timed[0]!.length) / cpuSecondsOf(() => feed(target, timed)) / 1e6;
  return {
    workload,
    messages: batches.length * batches[0]!.length,
    million_a_cpu_second: Number(rate.toPrecision(3)),
    findings: target.opened(),
  };
}

function liveBytes(): number {
  globalThis.gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const mixed = mixedRules(ruleCount);
const only = (keep: (rule: BenchRule) => boolean): Rules =>
  Object.fromEntries(Object.entries(mixed).filter(([, rule]) => keep(rule)));
const matching = only((rule) => 'match' in rule);

shared({}).advance(0);
const bytesBefore = liveBytes();
const whole = shared(mixed);
whole.advance(0);
const addedBytes = liveBytes() - bytesBefore;

const batches = messageBatches(messageCount, false);
const fewer = batches.slice(0, batches.length / 10);
printRows(
  [
    measure('id and source rules', shared(only((rule) => 'match' in rule && rule.count === 1)), batches),
    measure('the whole mix', whole, batches),
    measure('id, source and count rules, shared', shared(matching), fewer),
    measure('the same, a query each', queryEach(matching), fewer),
    measure('text rules', shared(textRules(ruleCount)), messageBatches(messageCount / 10, true)),
  ],
  'table',
);

const changedSite = siteOf({ ...mixed, 'rule-0': { match: { id: 'M1' }, count: 3, within: '7m' } });
const changeSeconds = cpuSecondsOf(() => {
  whole.analyzer.setSite(changedSite);
  whole.advance(timesOf(batches.at(-1)!).at(-1)! + 1);
});
printRecord(
  { added_heap_mb: Number((addedBytes / 1e6).toFixed(1)), rule_change_cpu_ms: Math.round(1000 * changeSeconds) },
  'table',
);
