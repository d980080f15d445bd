// What the steps of one invocation share.

import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { WatchName } from '../../model/state/key-watch.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { stow, stowText } from '../../store/documents.ts';
import { sendToTable } from '../../store/send.ts';
import { loadTables } from '../../store/tables.ts';
import { openPair, type Pair } from './pair.ts';
import type { Run, Step, SuspectSet, TableRun } from './run.ts';
import { tableOf, WORKED } from './run.ts';

export const WATCH_MS = 24 * 3_600_000;

export class Invocation {
  /** The table that a failure is about. */
  inHand: TableRun | undefined;
  /** Objects that the run no longer needs. They are removed once it is saved, since a step may be taken again until then. */
  readonly spent: Stowed[] = [];
  private readonly pairs = new Map<string, Pair>();

  constructor(
    readonly services: Services,
    public task: Task,
    readonly run: Run,
  ) {}

  get now(): number {
    return this.services.clock.now();
  }

  get watchName(): WatchName {
    return { operation: this.run.operation, number: this.run.batch };
  }

  /** Those of tables that have not failed. */
  get suspectSets(): SuspectSet[] {
    return this.run.suspectSets.filter(({ table }) => !tableOf(this.run, table).error);
  }

  plannedOf(id: string): PlannedTable {
    return this.task.byId.get(id) as PlannedTable;
  }

  /** As their writers have them now. */
  load(ids: string[]): Promise<Table[]> {
    return loadTables(
      this.services,
      this.task,
      ids.map((id) => this.plannedOf(id)),
    );
  }

  async pairOf(id: string): Promise<Pair> {
    this.inHand = tableOf(this.run, id);
    const pair = this.pairs.get(id) ?? (await openPair(this.services, this.task, this.plannedOf(id)));
    this.pairs.set(id, pair);
    return pair;
  }

  forgetPairs(): void {
    this.pairs.clear();
  }

  /** It expires with the queues' messages, so a run that is never finished leaves nothing. */
  private newBlob(): string {
    return `queued/${this.task.incarnation}/${this.run.operation}/${this.services.newId()}`;
  }

  stow(document: unknown, inlineBytes: number): Promise<Stowed> {
    return stow(this.services, document, this.newBlob(), inlineBytes);
  }

  stowBytes(bytes: Buffer): Promise<Stowed> {
    return stowText(this.services, bytes, this.newBlob(), 0);
  }

  beginWatch(table: string, name: WatchName, keys?: Stowed): Promise<void> {
    const watch = { ...name, until: this.now + WATCH_MS, keys };
    return sendToTable(this.services, this.task, table, { type: 'note', deltas: [{ type: 'watch-begun', watch }] });
  }

  /** Takes the stage's next set of suspects, or else does what comes `after` the last. */
  async eachSuspectSet(work: (suspectSet: SuspectSet, pair: Pair) => Promise<void>, after: () => Step | Promise<Step>) {
    const { run } = this;
    const suspectSet = run.suspectSets[run.stage.at];
    if (!suspectSet) return after();
    if (!tableOf(run, suspectSet.table).error) await work(suspectSet, await this.pairOf(suspectSet.table));
    run.stage.at++;
    return WORKED;
  }

  /** Leaves out the sets that have come to nothing, and answers whether any is left. */
  keepFruitful(): boolean {
    this.run.suspectSets = this.suspectSets.filter(({ found }) => found.length > 0);
    return this.run.suspectSets.length > 0;
  }
}
