// A reader that only waits costs as much as one that works. So after a whole run without a change it rests, and each
// next run only catches up with the log. A run that finds anything to do stays for its whole time.

/** With `BRIEF_MS` and a cold start it is under the 10 seconds within which the lag is true. */
export const REST_SECONDS = 5;
/** A source that takes longer to get to its head, as MySQL does by GTID in a large file, is spared by one lasting connection. */
const BRIEF_MS = 1000;
/** A run's end is by the services' clock, so it may come a little early by this one. */
const WHOLE_SHARE = 0.9;

export class RunLength {
  private readonly began = performance.now();

  constructor(
    private readonly wholeMs: number,
    private readonly hasRested: boolean,
  ) {}

  private get ranMs(): number {
    return performance.now() - this.began;
  }

  /** Whether the run may end as soon as it is idle. */
  get isBrief(): boolean {
    return this.hasRested && this.ranMs < BRIEF_MS;
  }

  get isWhole(): boolean {
    return this.ranMs >= WHOLE_SHARE * this.wholeMs;
  }
}
