/** A request to be the one that emits a row for an id. */
export interface Claim {
  readonly id: string;
  /** The claim fails if one of these other ids was granted by then. */
  readonly unless?: readonly string[];
  /** The instant of the claim. A replay makes it at the same one, and so is granted it again. */
  readonly at: number;
  /** The last instant at which the id must be remembered. */
  readonly expires: number;
}

export type Grant = Pick<Claim, 'at' | 'expires'>;

/** A claim with no verdict is made again in the next batch. */
export type Verdict = boolean | undefined;

/** Remembers ids outside the engine. */
export interface IdRegistry {
  /** Judges each claim in turn by `isGranted`, and remembers those that are. After a failure it is asked again. */
  claim(claims: readonly Claim[]): Promise<readonly Verdict[]>;
}

export function isGranted({ id, unless = [], at }: Claim, grantOf: (id: string) => Grant | undefined): boolean {
  if (unless.map(grantOf).some((rival) => rival && rival.at <= at && at <= rival.expires)) return false;
  const earlier = grantOf(id);
  return !earlier || earlier.at === at || earlier.expires < at;
}

const SWEEP_FLOOR = 1024;

/** The registry of a join that has no other. */
export class MemoryRegistry {
  private sweepAtSize = SWEEP_FLOOR;
  private readonly grantOf = (id: string): Grant | undefined => this.grants.get(id);

  constructor(readonly grants = new Map<string, Grant>()) {}

  claim(claim: Claim): boolean {
    const { grants } = this;
    const { id, at, expires } = claim;
    if (!isGranted(claim, this.grantOf)) return false;
    grants.set(id, { at, expires });
    if (grants.size >= this.sweepAtSize) {
      for (const [other, grant] of grants) if (grant.expires < at) grants.delete(other);
      this.sweepAtSize = Math.max(SWEEP_FLOOR, 1.5 * grants.size);
    }
    return true;
  }
}
