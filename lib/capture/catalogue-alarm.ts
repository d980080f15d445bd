import { digest } from '../general/text.ts';
import { SourceFailure } from '../model/failures.ts';
import { identityOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import type { Source } from '../ports/source.ts';
import { sendRetry } from '../store/send.ts';
import type { LeaseHolder } from './lease-holder.ts';

/** The pause between glances: at least this long, and this many times what a glance takes. */
const PAUSE = { leastMs: 4000, factor: 20 };

/**
 * The catalogue is watched each minute. That is too late where a published table has lost its replica identity, since
 * the application's own updates fail meanwhile. So a slot's reader has it looked at as soon as it changes.
 */
export class CatalogueAlarm {
  private glanceAt = 0;

  constructor(
    private readonly services: Services,
    private readonly holder: LeaseHolder,
    private readonly source: Source,
  ) {}

  /** Nothing waits for the glance, since a table that is being altered may hold it up. */
  attend(): void {
    const began = performance.now();
    if (!this.source.slot || began < this.glanceAt) return;
    this.glanceAt = Number.POSITIVE_INFINITY;
    this.glance()
      .catch((error) => error instanceof SourceFailure || this.holder.fail(error))
      .finally(() => {
        const now = performance.now();
        this.glanceAt = now + Math.max(PAUSE.leastMs, PAUSE.factor * (now - began));
      });
  }

  get isGlancing(): boolean {
    return this.glanceAt === Number.POSITIVE_INFINITY;
  }

  private async glance(): Promise<void> {
    const { task } = this.holder;
    const catalogue = await this.source.catalogue?.(task.tables);
    const seen = digest(JSON.stringify([...(catalogue?.tables ?? [])]));
    if (seen !== this.holder.lease.catalogue) await sendRetry(this.services, { type: 'watch', task: identityOf(task) });
    this.holder.lease.catalogue = seen;
  }
}
