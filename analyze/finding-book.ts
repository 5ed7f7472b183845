import type { Finding, FindingEvent } from '../knowledge/model/finding.js';
import { hashId } from '../knowledge/model/hash.js';

/** What tells one open finding from another. */
export type Subject = Pick<Finding, 'kind' | 'service' | 'server' | 'resource' | 'rule' | 'query' | 'source'>;
export type Statement = Omit<Finding, 'id' | 'time' | 'state'>;

const keyOf = ({ kind, service, server, resource, rule, query, source }: Subject): string =>
  JSON.stringify([kind, service, server, resource, rule, query, source]);

const substanceOf = ({ cause, servers, affected }: Statement): string => JSON.stringify([cause, servers, affected]);

/** The open findings. It sees to it that one fault is one finding while it lasts, across restarts too. */
export class FindingBook {
  /** While set, nothing opens, moves or closes. */
  quiet = false;
  private readonly held = new Map<string, Finding>();
  /** Those that are not about a rule, a query or an incident, which can be very many. */
  private readonly aboutServices = new Map<string, Finding>();

  constructor(
    private readonly emit: (event: FindingEvent) => void,
    open: readonly Finding[] = [],
  ) {
    for (const finding of open) this.hold(keyOf(finding), finding);
  }

  get(subject: Subject): Finding | undefined {
    return this.held.get(keyOf(subject));
  }

  all(): Finding[] {
    return [...this.held.values()];
  }

  /** The findings of capacity analysis. */
  ofServices(): Finding[] {
    return [...this.aboutServices.values()];
  }

  /**
   * Opens a finding, or updates the open one if its cause, count or servers moved.
   * New wording and evidence alone are announced once the last announcement is `refreshMs` old.
   */
  raise(time: number, statement: Statement, refreshMs = Infinity): void {
    if (this.quiet) return;
    const key = keyOf(statement);
    const earlier = this.held.get(key);
    if (earlier && time - earlier.time < refreshMs && substanceOf(earlier) === substanceOf(statement)) return;
    const finding: Finding = { id: earlier?.id ?? hashId([key, time]), time, state: 'open', ...statement };
    this.hold(key, finding);
    this.emit({ change: earlier ? 'updated' : 'opened', finding });
  }

  /** Does nothing if no such finding is open. */
  close(time: number, subject: Subject, last: Partial<Pick<Finding, 'summary' | 'evidence'>> = {}): void {
    const key = keyOf(subject);
    const open = this.held.get(key);
    if (!open || this.quiet) return;
    this.held.delete(key);
    this.aboutServices.delete(key);
    this.emit({ change: 'closed', finding: { ...open, ...last, time, state: 'closed' } });
  }

  private hold(key: string, finding: Finding): void {
    this.held.set(key, finding);
    if (!['message', 'query', 'resemblance'].includes(finding.kind)) this.aboutServices.set(key, finding);
  }
}
