// Windows and the throttle, as pure functions of one item that notifiers change by conditional writes.
import type { AlertCause, AlertEvent, AlertKind } from '../../model/definition/alert-event.ts';

export const WINDOW_MS = 180_000;
const THROTTLE_MS = 10_000;
const REMEMBERED_EVENTS = 100;

export interface Pending {
  /** That of the event that opened it. */
  id: string;
  kind: AlertKind;
  dueAt: number;
  since?: number;
  tables: string[];
  cause?: AlertCause;
}

export interface Gate {
  waiting: Pending[];
  /** Closed, and kept here until its alert has been raised. */
  releasing: Pending[];
  lastReleasedAt: number;
  /** Recent event ids, since a queue may deliver one twice. */
  seen: string[];
}

export const OPEN_GATE: Gate = { waiting: [], releasing: [], lastReleasedAt: 0, seen: [] };

const isThrottled = (kind: AlertKind) => kind.startsWith('task-');

/** The task's alerts share a gate, and each kind of table alert has its own. */
export function gateOf({ kind, cause }: AlertEvent): string {
  if (isThrottled(kind)) return 'task';
  // Attempts can run out within the first alert's window, which would swallow the second.
  return cause?.type === 'failure' && cause.outlasted ? `${kind}-again` : kind;
}

export function join(gate: Gate, { id, kind, at, since = at, table, cause }: AlertEvent): Gate | undefined {
  if (gate.seen.includes(id)) return undefined;
  const seen = [...gate.seen.slice(-REMEMBERED_EVENTS), id];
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
