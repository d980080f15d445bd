// From format 1 to format 2. The types here are format 1's, as far as they differ.

import type { Change, RowChange } from '../changes/change.ts';
import { ALERT_KINDS } from '../definition/alert-event.ts';
import type { Definition, TableDefinition } from '../definition/definition.ts';
import type { TableFacts } from '../shaping/planned-table.ts';
import type { Effect } from '../state/effects.ts';
import type { Intent } from '../state/lane.ts';
import type { BatchCommand, BatchPart, TableCommand, TaskCommand } from '../state/messages.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import type { Item, Stowed } from '../stored/stored.ts';
import type { Shape, Value } from '../values/image.ts';
import type { Plan2, SyncProgress2 } from './format-2.ts';
import type { Migration } from './migrations.ts';

interface Plan1 {
  definition: Definition;
  secret?: string;
  /** Parallel to the definition's tables. */
  facts: (TableFacts & { parents: string[] })[];
}

const ALERT_KINDS_1 = 7;

const definition = (old: Definition): Definition => ({
  ...old,
  consistency: 'related',
  verify: { everyHours: null, repair: false },
  maxLagSeconds: 300,
  retry: { ...old.retry, afterAttempts: 'abort' },
  notify: { ...old.notify, on: new Set(old.notify.on).size === ALERT_KINDS_1 ? [...ALERT_KINDS] : old.notify.on },
});

const plan = (old: Plan1): Plan2 => ({
  definition: definition(old.definition),
  secret: old.secret,
  tables: old.facts.map(({ parents: _, ...facts }, at) => ({
    ...(old.definition.tables[at] as TableDefinition),
    ...facts,
  })),
});

type Effect1 =
  | Exclude<Effect, { type: 'timer' }>
  | { type: 'timer'; table?: string; timer: number; at: number }
  | { type: 'tell-tables'; tables: string[]; command: 'wake' | 'heal' }
  | { type: 'heal-later'; table: string; delaySeconds: number };

/** Each table was its own lane. */
function effects(old: Effect1): Effect[] {
  switch (old.type) {
    case 'timer':
      return [
        {
          type: 'timer',
          timer: old.timer,
          at: old.at,
          of: old.table ? { lane: old.table, table: old.table } : undefined,
        },
      ];
    case 'tell-tables':
      return old.tables.map((lane) => ({ type: 'tell-lane', lane, command: { type: old.command } }));
    case 'heal-later':
      return [{ type: 'tell-lane', lane: old.table, command: { type: 'heal' }, delaySeconds: old.delaySeconds }];
    default:
      return [old];
  }
}

interface Table1 extends Item {
  backlog?: { first: string; last: string; oldestAt: number; done?: number } | null;
  intent?: { document: Stowed; committed: boolean; held: number; since: number } | null;
  sync?: {
    number: number;
    run: number | null;
    dropped: boolean;
    cursor: string | null;
    copied: number;
    estimated: number;
    failures: number;
    restarts: number;
  } | null;
  effects?: Effect1[];
  jobs?: object[];
}

/** An empty cursor stood for the end. */
function sync({
  number,
  run,
  dropped,
  cursor,
  copied,
  estimated,
  failures,
  restarts,
}: NonNullable<Table1['sync']>): SyncProgress2 {
  const stage = run === null ? 'empty' : cursor === '' ? 'done' : 'copy';
  return {
    number,
    stage,
    run: run ?? 0,
    hasEmptied: dropped,
    cursor: cursor || null,
    copied,
    estimated,
    failures,
    restarts,
  };
}

/** Its input was used up when it was saved. */
const intent = ({ document, committed, held, since }: NonNullable<Table1['intent']>): Intent => ({
  document,
  receipt: committed ? { kind: 'committed' } : { kind: 'none', held, since },
  through: '',
});

const table = ({ backlog, ...old }: Table1) => ({
  ...old,
  lane: old.sk,
  stage: 'open',
  expected: 0,
  vacating: null,
  waitingFor: [],
  watermark: '',
  needsRefresh: false,
  drift: null,
  verifiedAt: null,
  backlog: backlog && { done: 0, ...backlog, index: 0, dependence: 'parents', newestAt: backlog.oldestAt },
  intent: old.intent && intent(old.intent),
  sync: old.sync && sync(old.sync),
  effects: old.effects?.flatMap(effects),
  jobs: old.jobs?.map((job) => ({ ...job, keyFiles: 0 })),
});

/** A notice travelled alone, and counted as no change. */
const lengthOf = ({ count }: { count: number }) => Math.max(1, count);

type Batch1 = Pick<BatchCommand, 'type' | 'acceptedAt' | 'body'> & Pick<BatchPart, 'count' | 'size' | 'feed'>;

type Row1 = [op: RowChange['op'], shape: number, values: Value[], beforeShape?: number, beforeValues?: Value[]];

/** Format 2's codes for a change that is stored whole, without and with a position. */
const [WHOLE, WHOLE_AT_POSITION] = [3, 35];

function batch({ shapes, changes, positions }: { shapes: Shape[]; changes: (Row1 | Change)[]; positions?: string[] }) {
  const others = changes.map((one) => {
    if (!Array.isArray(one)) return one;
    const [op, shape, values, beforeShape = 0, old] = one;
    return { op, shape: shapes[shape], values, ...(old && { before: { shape: shapes[beforeShape], values: old } }) };
  });
  const numbers = positions?.flatMap(({ length }) => [WHOLE_AT_POSITION, length]) ?? others.map(() => WHOLE);
  return { shapes: [], others, numbers, text: positions?.join('') ?? '' };
}

interface Message1 {
  type?: string;
  message?: Message1;
  task?: TaskIdentity;
  table?: string;
  command?: Batch1 | TableCommand | TaskCommand;
}

function message(old: Message1): unknown {
  const { task, table: lane, command } = old;
  if (old.type === 'forward' && old.message) return { ...old, message: message(old.message) };
  if (!command || lane === undefined) return old;
  if (command.type !== 'batch') return { task, lane, command: { ...command, table: lane } };
  const { acceptedAt, body, count, size, feed } = command;
  const parts: BatchPart[] = [{ table: lane, line: 0, length: lengthOf(command), count, size, feed }];
  return { task, lane, command: { type: 'batch', acceptedAt, body, parts } };
}

/** By the first part of the partition key. */
const ITEMS: Record<string, (old: never) => unknown> = {
  tasks: (old: { effects?: Effect1[] }) => ({ ...old, effects: old.effects?.flatMap(effects) }),
  tables: table,
  held: (old: { count: number }) => ({ ...old, length: lengthOf(old) }),
  removals: (old: { plan?: Plan1 }) => ({ ...old, plan: old.plan && plan(old.plan) }),
};

export const FROM_FORMAT_1: Migration = {
  item: (old: Item) => ITEMS[old.pk.split('#')[0] as string]?.(old as never) ?? old,
  message,
  batch,
  intent: (verdicts: unknown) => ({ verdicts: [verdicts], taken: {}, progress: [] }),
  plan,
  structure: (old: object) => ({ ...old, narrowest: [], foldsKeys: true }),
};
