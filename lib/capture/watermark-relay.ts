import type { ChangeLog, ResumeToken } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { relayWatermark, type WatermarkRequest, watermarkRequests } from '../store/watermarks.ts';
import type { LeaseHolder } from './lease-holder.ts';
import type { Pump } from './pump.ts';

/** Requests come in runs, as a verify asks for one after another, so the pause is a share of the time since the last. */
const PAUSE = { leastMs: 40, mostMs: 1000, share: 0.2 };
/** A small table's copy ends, and asks for its watermark, soon after its task's reader begins. */
const FIRST_EXPECTED_MS = 4000;

/** Sends each watermark that was asked for, once all that the log held at that time is on the queue. */
export class WatermarkRelay {
  private waiting: { request: WatermarkRequest; head: ResumeToken }[] = [];
  wasAsked = false;
  private lookedAt = Number.NEGATIVE_INFINITY;
  /** When the last request was relayed, or the first is expected at the latest. */
  private askedAt = performance.now() + FIRST_EXPECTED_MS;

  constructor(
    private readonly services: Services,
    private readonly holder: LeaseHolder,
    private readonly log: ChangeLog,
    private readonly pump: Pump,
  ) {}

  get isAwaited(): boolean {
    return this.waiting.length > 0;
  }

  async attend(): Promise<void> {
    const now = performance.now();
    const pauseMs = Math.min(PAUSE.mostMs, Math.max(PAUSE.leastMs, PAUSE.share * (now - this.askedAt)));
    if (now >= this.lookedAt + pauseMs) await this.look();
    for (let first = this.waiting[0]; first; first = this.waiting[0]) {
      if (!this.pump.hasQueued(first.head)) return this.pump.hurry();
      await relayWatermark(this.services, await this.holder.reload(), first.request);
      this.waiting.shift();
      this.askedAt = performance.now();
    }
  }

  private async look(): Promise<void> {
    const known = new Set(this.waiting.map(({ request }) => request.id));
    const fresh = (await watermarkRequests(this.services, this.holder.task)).filter(({ id }) => !known.has(id));
    if (fresh.length > 0) {
      this.wasAsked = true;
      // Read after the requests, so it is past every commit from before they, or any with lower ids, were made.
      const { token } = await this.log.head('exact');
      this.waiting.push(...fresh.map((request) => ({ request, head: token })));
    }
    this.lookedAt = performance.now();
  }
}
