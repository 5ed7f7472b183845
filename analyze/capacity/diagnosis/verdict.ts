import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import type { Cause, Finding, FindingKind, Resource } from '../../../knowledge/model/finding.js';
import type { AnalyzeService } from '../../site.js';
import type { Costed, Line } from '../designs.js';
import type { DeployRow, Health, Moving, Results } from '../results.js';

/** A server's measured line beside the one it should follow, at its usual load. */
export interface Comparison {
  readonly reference: Line;
  readonly isLearned: boolean;
  readonly load: number;
  /** Shares of the reference cost. The first leaves out what a wrong idle cost would explain, either way. */
  readonly excess: number;
  readonly error: number;
}

/** One server, and the results of the queries for it. Each is read when first asked for. */
export class Examined {
  /** Kept here, since several checks ask for them. */
  readonly comparisons: Record<Costed, Comparison | undefined> = { cpu: undefined, memory: undefined };
  #health?: Health;
  #moving?: Moving;

  constructor(
    readonly server: FleetServer,
    /** It has sent a sample within the last few intervals. */
    readonly isFresh: boolean,
    private readonly results: Results,
    private readonly width: number,
  ) {}

  get health(): Health | undefined {
    return (this.#health ??= this.results.health.get(this.server.name));
  }

  get moving(): Moving | undefined {
    return (this.#moving ??= this.results.moving(this.width).get(this.server.name));
  }
}

/** What a check may know of the service around a server. */
export interface Circumstances {
  readonly time: number;
  readonly service: AnalyzeService;
  readonly deploys: readonly DeployRow[];
  /** Whether samples come with request classes, and what the present mix costs in the design's unit. */
  readonly hasClasses: boolean;
  readonly mix: { readonly cpu: number; readonly memory: number };
  /** The CPU line that earlier members of a pool taught. */
  readonly poolLine: (Line & { readonly load: number }) | undefined;
}

export interface Fault {
  readonly began: number;
  /** The sentence after the headline, with the numbers. */
  readonly detail: string;
  readonly evidence: Finding['evidence'];
  /** The server with the highest speaks for a group. */
  readonly severity: number;
  readonly cause?: Cause;
}

/** `suspect`: evidence is building. `unknown`: whatever was last said stands. */
export type Verdict = Fault | 'suspect' | 'clear' | 'unknown';

export const isFault = (verdict: Verdict): verdict is Fault => typeof verdict === 'object';

/** One kind of fault, and how its findings are worded. */
export interface FaultKind {
  readonly kind: FindingKind;
  readonly resource?: Resource;
  /** Goes before "on web01". */
  readonly headline: string;
  /** The cause on one server or a few, and on most of them. */
  readonly causes?: readonly [few: Cause, most: Cause];
  /** Intervals to wait for suspects, so that a fault on many servers opens as one finding. */
  readonly patience?: number;
  /** Whether a deploy can bring it on. */
  readonly followsDeploys?: boolean;
  /** A last sentence, when most servers have it. */
  remark?(circumstances: Circumstances): string;
}

export interface Check extends FaultKind {
  /** `open` is the finding that now names this server, if one does. */
  judge(examined: Examined, circumstances: Circumstances, open: Finding | undefined): Verdict;
}
