import { both, ReadAhead } from '../../general/concurrency.ts';
import { Overtaken } from '../../model/failures.ts';
import { byRank } from '../../model/relations/relations.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { shownName } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import type { Lane, LaneState } from '../../model/state/lane.ts';
import { sumDeltas } from '../../model/state/sum-deltas.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import type { SourcePage } from '../../ports/source.ts';
import type { Batch } from '../../store/batches.ts';
import { runEffects } from '../../store/effects.ts';
import { KnownStructures } from '../../store/known-structures.ts';
import type { StoredLane } from '../../store/lanes.ts';
import { fence, saveLane } from '../../store/lanes.ts';
import { writeTableLogs } from '../../store/log.ts';
import { loadTask } from '../../store/tasks.ts';

/** One run of a lane's writer. */
export class LaneSession implements Lane {
  /** Cleared where messages must be written one at a time. */
  mayMerge: boolean;
  /** Cleared once changes in bulk have had to be judged one by one, as the next ones probably must. */
  mayWriteBulk = true;
  /** Cleared once the target has refused a truncate amid other changes, since only one that stands alone can be skipped. */
  mayMixTruncates = true;
  pagesAhead = new ReadAhead<SourcePage>();
  readonly batches = new Map<string, Promise<Batch>>();
  readonly structures: KnownStructures;

  constructor(
    readonly services: Services,
    private stored: StoredLane,
  ) {
    this.structures = KnownStructures.of(services, stored);
    const { target } = stored.task.definition;
    this.mayMerge = 'onBatchFailure' in target && target.onBatchFailure === 'isolate';
  }

  get id(): string {
    return this.stored.id;
  }

  get task(): Task {
    return this.stored.task;
  }

  get state(): LaneState {
    return this.stored.state;
  }

  get tables(): Table[] {
    return this.stored.tables;
  }

  get version(): number {
    return this.stored.version;
  }

  get now(): number {
    return this.services.clock.now();
  }

  /** Reads the task again. If a table has left it, the work starts again from the message. */
  async refreshTask(): Promise<void> {
    const task = await loadTask(this.services, this.task);
    if (!task || this.tables.some(({ planned }) => !task.byId.has(planned.id))) throw new Overtaken();
    if (task.planId !== this.task.planId) this.pagesAhead = new ReadAhead();
    const tables = this.tables.map(({ planned, record }) => ({
      planned: task.byId.get(planned.id) as PlannedTable,
      record,
    }));
    this.stored = { ...this.stored, task, tables: byRank(task, tables) };
  }

  fence(): Promise<void> {
    return fence(this.services, this.stored);
  }

  /** The deltas and what must follow from them move in one conditional write. What follows is then sent. */
  async save(deltas: Delta[]): Promise<void> {
    const { services, stored } = this;
    const { state, tables, log } = sumDeltas(stored, deltas, this.now, services.newId);
    if (state !== stored.state || tables.some((table, at) => table !== stored.tables[at]))
      this.stored = await saveLane(services, stored, { state, tables });
    await both(
      writeTableLogs(
        services,
        this.task,
        [...log].map(([planned, lines]) => [shownName(planned), lines]),
      ),
      runEffects(services, this.task, this.stored.state.effects),
    );
    if (state.effects.length > 0)
      this.stored = await saveLane(services, this.stored, { state: { ...state, effects: [] }, tables: this.tables });
    this.structures.version = this.version;
  }
}
