// Gathers what one step leaves in doubt, and adds it to what its tables have in doubt already.

import { getOrMake, sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Age, DoubtNote, Doubts } from '../../model/state/doubts.ts';
import { nameOfQuery, olderOf } from '../../model/state/doubts.ts';
import { drifted } from '../../model/state/gaps.ts';
import type { Table } from '../../model/state/table.ts';
import { tablePrefix } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import type { Value } from '../../model/values/image.ts';
import { stow, unstow, unstowCached } from '../../store/documents.ts';
import type { LaneSession } from './session.ts';

interface Gathered {
  /** By the columns. */
  queries: Map<string, Map<string, Value[]>>;
  includesOrphans: boolean;
  isFirm: boolean;
}

export class DoubtNotes {
  private readonly byTable = new Map<string, Gathered>();
  private readonly passed = new Map<string, Set<string>>();
  private readonly drifts = new Map<string, string>();

  /** `age` is that of earlier doubts from which these follow. */
  constructor(
    private readonly session: LaneSession,
    private readonly age?: Age,
  ) {}

  get hasDoubts(): boolean {
    return this.byTable.size > 0;
  }

  get isEmpty(): boolean {
    return this.byTable.size + this.passed.size + this.drifts.size === 0;
  }

  private of(table: string, isFirm: boolean): Gathered {
    const own = getOrMake(this.byTable, table, () => ({ queries: new Map(), includesOrphans: false, isFirm }));
    own.isFirm ||= isFirm;
    return own;
  }

  /** A change has gone through the rows with these values. */
  pass(table: string, by: string[], values: Value[]): void {
    getOrMake(this.passed, table, () => new Set()).add(nameOfQuery(by, values));
  }

  /** See `Doubts.isFirm`. */
  doubt(table: string, by: string[], values: Value[], isFirm: boolean): void {
    if (values.includes(null)) return;
    getOrMake(this.of(table, isFirm).queries, JSON.stringify(by), () => new Map()).set(JSON.stringify(values), values);
    this.pass(table, by, values);
  }

  doubtOrphans(table: string, isFirm: boolean): void {
    this.of(table, isFirm).includesOrphans = true;
  }

  /** For rows that cannot be looked up. */
  drift(table: string, message: string): void {
    this.drifts.set(table, message);
  }

  private async noted({ planned, record }: Table, own: Gathered, previous: Doubts | undefined): Promise<Doubts> {
    const { services, task, now } = this.session;
    const note: DoubtNote = {
      queries: [...own.queries].map(([by, values]) => ({ by: JSON.parse(by), values: [...values.values()] })),
      includesOrphans: own.includesOrphans,
      previous: previous?.notes,
    };
    return {
      ...olderOf(this.age ?? { since: now, after: record.watermark }, previous),
      isFirm: own.isFirm || previous?.isFirm === true,
      notes: await stow(services, note, `${tablePrefix(task, planned.id)}doubts/${services.newId()}`, 1024),
    };
  }

  private async meets({ planned, record: { reading } }: Table): Promise<boolean> {
    const passed = this.passed.get(planned.id);
    if (!passed || !reading || reading.isMet) return false;
    return (await unstowCached<string[]>(this.session.services, reading.names)).some((name) => passed.has(name));
  }

  /** `standing` answers the doubts that a table keeps beside these. */
  async deltas(standing = ({ record }: Table) => record.doubts): Promise<Delta[]> {
    const deltas = await mapAll(this.isEmpty ? [] : this.session.tables, async (table) => {
      const [own, drift] = [this.byTable.get(table.planned.id), this.drifts.get(table.planned.id)];
      return about(
        table,
        ...(own ? [{ type: 'doubts', doubts: await this.noted(table, own, standing(table)) } as const] : []),
        ...((await this.meets(table)) ? [{ type: 'reading-changed', fields: { isMet: true } } as const] : []),
        ...(drift ? [drifted(drift)] : []),
      );
    });
    return deltas.flat();
  }
}

/** The newest notes, up to about so many values, with the objects that hold them and the notes that are left. */
export async function readNotes({ services }: LaneSession, { notes }: Doubts, mostValues = Number.POSITIVE_INFINITY) {
  const [read, blobs]: [DoubtNote[], string[]] = [[], []];
  let [rest, values]: [Stowed | undefined, number] = [notes, 0];
  while (rest && values < mostValues) {
    const note: DoubtNote = await unstow<DoubtNote>(services, rest);
    read.push(note);
    blobs.push(...blobsOf(rest));
    values += sum(note.queries.map((query) => query.values.length));
    rest = note.previous;
  }
  return { read, blobs, rest };
}
