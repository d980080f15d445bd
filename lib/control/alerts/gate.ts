// Windows and the throttle, as pure functions of one item that notifiers change by conditional writes.

import { unique } from '../../general/collections.ts';
import { jsonBytes, shorten } from '../../general/text.ts';
import type { AlertCause, AlertEvent, AlertKind, SchemaCause } from '../../model/definition/alert-event.ts';
import { isFollowed } from '../../model/definition/alert-event.ts';

export const WINDOW_MS = 180_000;
const THROTTLE_MS = 10_000;
const REMEMBERED_EVENTS = 100;
const LISTED_CHANGES = 60;
/** A window that has gathered this much is told early, since the names of 1,000 tables can pass the size of an item. */
const FULL_BYTES = 64 * 1024;

export interface Pending {
  /** That of the event that opened it. */
  id: string;
  kind: AlertKind;
  dueAt: number;
  since?: number;
  /** Their ids. For changes of the schema their names, since a table may never join the task, or have left it. */
  tables: string[];
  cause?: AlertCause;
}

export interface Gate {
  waiting: Pending[];
  /** Closed, and kept here until its alert has been raised. */
  releasing: Pending[];
  lastReleasedAt: number;
  /** For changes of the schema: when the window ends that the last one to be told at once has opened. */
  windowEndsAt?: number;
  /** Recent event ids, since a queue may deliver one twice. */
  seen: string[];
}

export const OPEN_GATE: Gate = { waiting: [], releasing: [], lastReleasedAt: 0, seen: [] };

/** A recovery waits for a window, since a source that answers may fail again as soon as it is read. */
export const isThrottled = (kind: AlertKind) => kind === 'task-retrying' || kind === 'task-aborted';

/** Throttled alerts share a gate, and each other kind has its own. */
export function gateOf({ kind, cause }: AlertEvent): string {
  if (isThrottled(kind)) return 'task';
  // Attempts can run out within the first alert's window, which would swallow the second.
  return cause?.type === 'failure' && cause.outlasted ? `${kind}-again` : kind;
}

/** A change's types and a table's reasons can be long, and the gate is one item. */
function briefly(cause: SchemaCause): SchemaCause {
  if (cause.type === 'new-table') return { ...cause, reason: cause.reason && shorten(cause.reason, 600) };
  if (!('column' in cause.change)) return cause;
  const { name, type, nullable } = cause.change.column;
  const brief = type && {
    kind: type.kind,
    native: type.native && { ...type.native, sql: shorten(type.native.sql, 80) },
  };
  return { ...cause, change: { ...cause.change, column: { name, type: brief, nullable } } };
}

function withChange({ tables, cause: old }: Pending, table: string, cause: SchemaCause): AlertCause {
  const before =
    old?.type === 'deploy' ? old : { changes: [{ table: tables[0] as string, cause: old as SchemaCause }], total: 1 };
  const changes = [...before.changes, { table, cause }].sort(
    (a, b) => Number(isFollowed(a.cause)) - Number(isFollowed(b.cause)),
  );
  return { type: 'deploy', changes: changes.slice(0, LISTED_CHANGES), total: before.total + 1 };
}

/** A deploy's first change is told at once, and those of the next window together. */
function joinDeploy(gate: Gate, { id, kind, at, table, cause: given }: AlertEvent): Gate {
  const { waiting, windowEndsAt = 0 } = gate;
  const [source, cause] = [table?.source ?? '', briefly(given as SchemaCause)];
  const pending = { id, kind, tables: [source], cause, since: at };
  const open = waiting.find(({ dueAt }) => dueAt === windowEndsAt);
  if (open && jsonBytes(open) > FULL_BYTES) {
    const early = { ...open, dueAt: Math.min(at, windowEndsAt - 1) };
    const rest = { ...pending, dueAt: windowEndsAt };
    return { ...gate, waiting: waiting.flatMap((one) => (one === open ? [early, rest] : [one])) };
  }
  if (open) {
    const joined = { ...open, tables: unique([...open.tables, source]), cause: withChange(open, source, cause) };
    return { ...gate, waiting: waiting.map((one) => (one === open ? joined : one)) };
  }
  if (at < windowEndsAt) return { ...gate, waiting: [...waiting, { ...pending, dueAt: windowEndsAt }] };
  return { ...gate, waiting: [...waiting, { ...pending, dueAt: at }], windowEndsAt: at + WINDOW_MS };
}

export function join(gate: Gate, event: AlertEvent): Gate | undefined {
  const { id, kind, at, since = at, table, cause } = event;
  if (gate.seen.includes(id)) return undefined;
  const seen = [...gate.seen.slice(-REMEMBERED_EVENTS), id];
  if (kind === 'schema-changed') return joinDeploy({ ...gate, seen }, event);
  const tables = table ? [table.id] : [];
  const open = gate.waiting.find((pending) => pending.kind === kind);
  if (!open)
    return {
      ...gate,
      seen,
      waiting: [...gate.waiting, { id, kind, tables, cause, since, dueAt: at + (isThrottled(kind) ? 0 : WINDOW_MS) }],
    };
  const joined = {
    ...open,
    since: Math.min(open.since ?? since, since),
    tables: [...new Set([...open.tables, ...tables])],
    cause: isThrottled(kind) ? cause : open.cause,
  };
  return { ...gate, seen, waiting: gate.waiting.map((pending) => (pending === open ? joined : pending)) };
}

export function nextReleaseAt({ waiting: [first], lastReleasedAt }: Gate): number | undefined {
  return first && Math.max(first.dueAt, isThrottled(first.kind) ? lastReleasedAt + THROTTLE_MS : 0);
}

/** Closing is one write, so a table is in this window or opens the next. */
export function close(gate: Gate, now: number): Gate | undefined {
  const [first, ...waiting] = gate.waiting;
  if (!first || (nextReleaseAt(gate) as number) > now) return undefined;
  return { ...gate, waiting, releasing: [...gate.releasing, { ...first, dueAt: now }], lastReleasedAt: now };
}
