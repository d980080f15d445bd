import type { ChangeLog, ResumeToken } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { relayWatermark, type WatermarkRequest, watermarkRequests } from '../store/watermarks.ts';
import type { LeaseHolder } from './lease-holder.ts';
import type { Pump } from './pump.ts';

/** Requests come in runs, as a verify asks for one after another, so the relay looks more often after one. */
const LOOK_MS = { idle: 1000, busy: 50 };
const BUSY_MS = 5000;

/** Sends each watermark that was asked for, once all that the log held at that time is on the queue. */
export class WatermarkRelay {
  private waiting: { request: WatermarkRequest; head: ResumeToken }[] = [];
  wasAsked = false;
  private lookAt = 0;
  // A small table's copy ends, and asks for its watermark, just as its task's reader begins.
  private busyUntil = performance.now() + BUSY_MS;

  constructor(
    private readonly services: Services,
    private readonly holder: LeaseHolder,
    private readonly log: ChangeLog,
    private readonly pump: Pump,
  ) {}

  async attend(): Promise<void> {
    if (performance.now() >= this.lookAt) await this.look();
    for (let first = this.waiting[0]; first; first = this.waiting[0]) {
      if (!this.pump.hasQueued(first.head)) return this.pump.hurry();
      await relayWatermark(this.services, await this.holder.reload(), first.request);
      this.waiting.shift();
      this.busyUntil = performance.now() + BUSY_MS;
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
    const now = performance.now();
    this.lookAt = now + (now < this.busyUntil ? LOOK_MS.busy : LOOK_MS.idle);
  }
}
