import type { Finding } from '../../../knowledge/model/finding.js';
import { formatNames, formatTime } from '../../../knowledge/model/format.js';
import type { FindingBook, Statement } from '../../finding-book.js';
import { isFault, type Circumstances, type Fault, type FaultKind, type Verdict } from './verdict.js';

/** Intervals within which onsets count as together, and after which the figures of an open finding are renewed. */
const TOGETHER = 60;
const DEPLOY_REACH_MS = 20 * 60_000;

type Found = Fault & { readonly server: string };

export interface Round {
  readonly book: FindingBook;
  readonly circumstances: Circumstances;
  /** The service's open findings. */
  readonly open: readonly Finding[];
  /** Since when each kind has been waiting for suspects. It is kept from round to round. */
  readonly waiting: Map<string, number>;
}

const middle = (values: number[]): number => values.sort((a, b) => a - b)[(values.length - 1) >> 1]!;

function statementOf(
  kind: FaultKind,
  round: Round,
  found: Found[],
  total: number,
  isGroup: boolean,
  earlier?: Finding,
): Statement {
  const { service, deploys } = round.circumstances;
  const worst = found.reduce((one, other) => (other.severity > one.severity ? other : one));
  const affected = found.map(({ server }) => server);
  const began = earlier?.began ?? middle(found.map((fault) => fault.began));
  const slackMs = (kind.kind === 'leak' ? TOGETHER : 6) * service.interval;
  const deploy = kind.followsDeploys
    ? deploys.findLast(({ time }) => time >= began - DEPLOY_REACH_MS && time <= began + slackMs)
    : undefined;
  const isMost = 2 * found.length >= total && (found.length > 1 || total === 1);
  const [few, most] = kind.causes ?? [];
  const isGeneral = isMost || deploy !== undefined || (earlier !== undefined && isGroup && earlier.cause === most);
  const where = isGroup
    ? `${found.length} of ${total} ${service.name} servers (${formatNames(affected, 3)}). On ${worst.server},`
    : `${worst.server}:`;
  const version = deploy?.version ? ` of ${deploy.version}` : '';
  const last = deploy
    ? `It began with the deploy${version} at ${formatTime(deploy.time)}.`
    : isMost && kind.remark?.(round.circumstances);
  return {
    kind: kind.kind,
    cause: worst.cause ?? (isGeneral ? most : few),
    began,
    service: service.name,
    server: isGroup ? undefined : worst.server,
    affected,
    resource: kind.resource,
    summary: [kind.headline, 'on', where, worst.detail, last].filter(Boolean).join(' '),
    evidence: { ...worst.evidence, ...(deploy && { deploy: deploy.version, deployed: formatTime(deploy.time) }) },
  };
}

/** Half of the servers, or a sizeable part on which it began at about the same time. */
function isMany(onsets: number[], total: number, togetherMs: number): boolean {
  if (onsets.length < 2) return false;
  if (2 * onsets.length >= total) return true;
  const usual = middle(onsets);
  return onsets.filter((began) => Math.abs(began - usual) <= togetherMs / 2).length >= Math.max(5, total / 10);
}

/** Turns the verdicts on a service's servers into findings: one for each server, or one for them all. */
export function report(
  kind: FaultKind,
  round: Round,
  servers: readonly string[],
  judge: (index: number, open: Finding | undefined) => Verdict,
): void {
  const { book, waiting, circumstances } = round;
  const { time, service } = circumstances;
  const open = round.open.filter((finding) => finding.kind === kind.kind && finding.resource === kind.resource);
  const naming = new Map(open.flatMap((finding) => (finding.affected ?? []).map((server) => [server, finding])));
  const found: Found[] = [];
  const undecided: string[] = [];
  let suspects = 0;
  servers.forEach((server, index) => {
    const verdict = judge(index, naming.get(server));
    if (isFault(verdict)) found.push({ ...verdict, server });
    else if (verdict === 'suspect') suspects++;
    else if (verdict === 'unknown' && naming.has(server)) undecided.push(server);
  });
  if (found.length === 0 && open.length === 0 && waiting.size === 0) return;

  const key = `${kind.kind} ${kind.resource}`;
  const togetherMs = TOGETHER * service.interval;
  const raise = (faults: Found[], isGroup: boolean, earlier?: Finding): void => {
    const statement = statementOf(kind, round, faults, servers.length, isGroup, earlier);
    const isNews = ['deployed', 'waits_for'].some((name) => statement.evidence[name] !== earlier?.evidence[name]);
    book.raise(time, statement, isNews ? 0 : kind.kind === 'silent' ? Infinity : togetherMs);
  };
  const group = open.find(({ server }) => server === undefined);
  const newcomers = found.filter(({ server }) => !naming.has(server));
  const expected = [...found.map(({ began }) => began), ...Array<number>(suspects).fill(newcomers[0]?.began ?? time)];
  const isPending = !group && newcomers.length > 0 && suspects > 0 && isMany(expected, servers.length, togetherMs);
  if (!isPending) waiting.delete(key);
  else if (!waiting.has(key)) waiting.set(key, time);
  const isWaiting =
    isPending && time - waiting.get(key)! < Math.min(kind.patience ?? 0, 12 * servers.length) * service.interval;

  const isGroup =
    group !== undefined ||
    (!isWaiting &&
      isMany(
        found.map(({ began }) => began),
        servers.length,
        togetherMs,
      ));
  const standing = new Set([...found.map(({ server }) => server), ...undecided]);
  if (isGroup && found.length > 0 && undecided.length === 0) raise(found, true, group);
  else if (isGroup && found.length > 0 && !group) raise(found, true);
  if (group && standing.size === 0) book.close(time, group);
  for (const finding of open) {
    if (finding === group) continue;
    if (!standing.has(finding.server!)) book.close(time, finding);
    else if (isGroup)
      book.close(time, finding, { summary: `${finding.summary} It is now part of a finding for ${service.name}.` });
  }
  if (isGroup) return;
  for (const fault of found)
    if (!isWaiting || naming.has(fault.server)) raise([fault], false, naming.get(fault.server));
}
