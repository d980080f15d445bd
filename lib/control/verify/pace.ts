// A scan shares the two databases with the stream, so it steps back while the stream is busy.
import { sum } from '../../general/collections.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { loadTables } from '../../store/tables.ts';

/** Changes a second. */
const BUSY_RATE = 1000;
/** It then works for a fifth of the time. */
const RESTS_PER_WORK = 4;
const LONGEST_REST_MS = 30_000;

export class Pace {
  private last: { at: number; read: number } | undefined;
  private isBusy = false;

  constructor(private readonly services: Services) {}

  async measure(task: Task): Promise<void> {
    const { services, last } = this;
    // Each table's record is read, so a large task is asked less often.
    if (last && services.clock.now() - last.at < 250 + 10 * task.tables.length) return;
    const read = sum((await loadTables(services, task, task.tables)).map(({ record }) => record.counters.read));
    const at = services.clock.now();
    this.isBusy = last !== undefined && (read - last.read) * 1000 > BUSY_RATE * (at - last.at);
    this.last = { at, read };
  }

  async restAfter(task: Task, workedMs: number): Promise<void> {
    await this.measure(task);
    if (this.isBusy) await this.services.clock.sleep(Math.min(LONGEST_REST_MS, workedMs * RESTS_PER_WORK));
  }
}
