// From format 2 to format 3. The types here are format 2's, as far as they differ. What takes more than a new shape is
// left to the writer, in lib/apply/upgrade.
//
// A repair's `state`s are left as they are. None equals one of format 3, so their rows come again in the next pass.

import { unique } from '../../general/collections.ts';
import type { LineLayout } from '../changes/bulk.ts';
import type { SourceTransaction } from '../changes/change.ts';
import type { Definition } from '../definition/definition.ts';
import type { Plan } from '../relations/plan.ts';
import type { PlanRelations, Relations, SourceKey } from '../relations/relations.ts';
import type { Delta, TableDelta } from '../state/deltas.ts';
import { UNASKED } from '../state/doubts.ts';
import type { KeyWatch, WatchName } from '../state/key-watch.ts';
import type { TaskCommand } from '../state/messages.ts';
import type { SyncProgress } from '../state/sync.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import { sortable } from '../stored/keys.ts';
import type { Item } from '../stored/stored.ts';
import { COPY_CONNECTIONS } from '../topology.ts';
import type { Migration } from './migrations.ts';

type SourceKey2 = Omit<SourceKey, 'doubtedUntil'> & { doubtedUntil?: number };

interface Relations2 extends Omit<Relations, 'sourceKeys' | 'lostCascades' | 'asReplica'> {
  sourceKeys: SourceKey2[];
  outsideColumns?: string[];
  skipsTriggers: boolean;
  mayUncheck: boolean;
}

export interface Plan2 extends Omit<Plan, 'relations'> {
  relations?: Pick<PlanRelations, 'laneCount'> & { byTable: Record<string, Relations2> };
}

/** Format 2's watermarks began with their time, and all later ones sort after them. */
const sourceKey = ({ doubtedUntil, ...key }: SourceKey2): SourceKey =>
  doubtedUntil === undefined ? key : { ...key, doubtedUntil: sortable(doubtedUntil) };

/** No fingerprint of format 2 matches, so the writer finds the relations again before it writes. */
const relations = ({ sourceKeys, outsideColumns, skipsTriggers, mayUncheck, ...rest }: Relations2): Relations => ({
  ...rest,
  sourceKeys: sourceKeys.map(sourceKey),
  asReplica: skipsTriggers,
});

/** Whoever is told of a task's retry is told of its end. */
function withRecoveries({ notify, ...rest }: Definition): Definition {
  const on = notify.on.includes('task-retrying') ? unique([...notify.on, 'task-recovered' as const]) : notify.on;
  return { ...rest, notify: { ...notify, on } };
}

function plan({ relations: old, definition, ...others }: Plan2): Plan {
  const rest = { ...others, definition: { ...withRecoveries(definition), copyConnections: COPY_CONNECTIONS.usual } };
  if (!old) return rest;
  const byTable = Object.fromEntries(Object.entries(old.byTable).map(([id, own]) => [id, relations(own)]));
  return { ...rest, relations: { ...old, byTable } };
}

export interface SyncProgress2 extends Omit<SyncProgress, 'stage' | 'mayBeEmptied' | 'ranges'> {
  stage: SyncProgress['stage'] | 'seed';
  cursor: string | null;
}

/** Seeded rows lack their true references, so the copy writes every one of them again. */
const sync = ({ stage, cursor, ...rest }: SyncProgress2, mayHaveDirtyRows: boolean): SyncProgress => ({
  ...rest,
  stage: stage === 'seed' ? 'copy' : stage,
  ranges: stage === 'done' ? [] : [{ cursor: stage === 'seed' ? null : cursor, isOpen: true }],
  ...(mayHaveDirtyRows && { staysInLane: true }),
});

interface Table2 extends Item {
  sync?: SyncProgress2 | null;
  counters?: { dirty: number };
  readAt?: string;
  isDoubted?: boolean;
  verifiedAt?: number | null;
  watches?: (KeyWatch & { written?: string; spared?: unknown })[];
}

/** Its notes of what was written are of no use, so nothing more is repaired under it. */
const watch = ({ written, spared, ...old }: NonNullable<Table2['watches']>[number]): KeyWatch =>
  written ? { ...old, isVoid: true } : old;

/** Format 2 told by clocks and by `readAt` whether a change was older than the rows, so any table may be ahead. */
const table = ({ readAt, isDoubted, ...old }: Table2) => ({
  ...old,
  sync: old.sync && sync(old.sync, Boolean(old.counters?.dirty)),
  needsVerify: isDoubted,
  aheadUntil: UNASKED,
  watches: old.watches?.map(watch),
  // Its `verifiedAt` outlasted an ignore, so a cut-over must not rely on that.
  unverifiedAt: old.verifiedAt ?? undefined,
});

/** `synced` was saved in the step that made it, and never stored. */
type Delta2 =
  | Exclude<Delta | TableDelta, { type: 'sync' | 'watch-touched' }>
  | { type: 'watch-touched'; name: WatchName }
  | { type: 'sync'; progress: SyncProgress2 }
  | { type: 'doubted'; isDoubted: boolean }
  | { type: 'read-source' };

function deltas(old: Delta2): (Delta | TableDelta)[] {
  switch (old.type) {
    case 'sync':
      return [{ ...old, progress: sync(old.progress, true) }];
    case 'watch-touched':
      return [{ ...old, fields: { isVoid: true } }];
    case 'doubted': {
      const { isDoubted, ...rest } = old;
      return [{ ...rest, type: 'verify-due', isDue: isDoubted }];
    }
    // Its table is taken to be ahead in any case.
    case 'read-source':
      return [];
    default:
      return [old];
  }
}

/** Any other message has kept its shape. No effect, and so no forwarded message, held a delta that has changed. */
interface Message2 {
  task?: TaskIdentity;
  command?:
    | Extract<TaskCommand, { type: 'failed' }>
    | { type: 'note'; deltas: Delta2[] }
    | { type: 'batch'; parts: { line: number | 'all'; size: number }[] };
}

function message(old: Message2): unknown {
  const { task, command } = old;
  // An earlier release's reader outlives a deployment, and reports a task that it cannot read any more as a bug.
  // That would abort the task. A fault that is still there is met again.
  if (command?.type === 'failed' && command.report.failure.origin === 'unexpected')
    return { task, command: { type: 'wake-tables' } };
  if (command?.type === 'batch') {
    const parts = command.parts.map((part) => (part.line === 'all' ? { ...part, line: [0, part.size] } : part));
    return { ...old, command: { ...command, parts } };
  }
  return command?.type === 'note' ? { ...old, command: { ...command, deltas: command.deltas.flatMap(deltas) } } : old;
}

interface BulkHead2 {
  layout: LineLayout;
  stretches: { position: string; count: number; transaction?: SourceTransaction }[];
}

/** It held only inserts, and spelt out each stretch's position and transaction. */
function bulk({ layout, stretches }: BulkHead2): unknown {
  let index = 0;
  const numbers = stretches.flatMap(({ position, count, transaction: { id = '0', committedAt = 0 } = {} }) => {
    const [lsn = '', place] = position.split('.');
    const halves = [lsn.slice(0, 8), lsn.slice(8)].map((half) => Number.parseInt(half, 16));
    index += count;
    const time = [Math.floor(committedAt / 2 ** 32), committedAt % 2 ** 32];
    return [0, count, 0, index - count, (Number(place) - 1) / 2, ...halves, Number.parseInt(id, 10), ...time];
  });
  return {
    forms: [{ op: 'insert', row: layout }],
    runs: Buffer.from(Uint32Array.from(numbers).buffer).toString('base64'),
  };
}

interface Run2 {
  tables: { id: string; position: { kind: string }; suspects: { key: unknown[] }[] }[];
  inquiries: { table: string; suspects: { key: unknown[] }[] }[];
}

/** A suspect without a key was found by reading its table whole, in a way that cannot be gone on with. */
function verifyRun({ inquiries, tables, ...run }: Run2): unknown {
  const isStranded = ({ id, position, suspects }: Run2['tables'][number]) =>
    position.kind === 'portions' ||
    [suspects, ...inquiries.filter(({ table }) => table === id).map((one) => one.suspects)].some((some) =>
      some.some(({ key }) => key.length === 0),
    );
  const error = 'Rowkeeper was upgraded meanwhile. Verify it again.';
  return { ...run, tables: tables.map((one) => (isStranded(one) ? { ...one, error } : one)), suspectSets: inquiries };
}

export const FROM_FORMAT_2: Migration = {
  item: (old: Item) => (old.pk.startsWith('tables#') ? table(old) : old),
  bulk,
  journal: (records: Table2[]) => records.map(table),
  message,
  intent: (old: { progress: Delta2[] }) => ({ ...old, progress: old.progress.flatMap(deltas) }),
  plan,
  'verify-run': verifyRun,
};
