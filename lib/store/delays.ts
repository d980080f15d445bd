// SQS does not say how long a group's oldest message has waited, and a record of every batch would cost as much as the
// batch. So whoever is handed messages that come late, or is slow with them, leaves a note. On time, nothing is written.

import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, expiryAfter } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { queryAll } from './paging.ts';

const PREFIX = 'late#';
export const LATE_MS = 5000;
/** Messages whose consumer has failed or died come again within this time, and renew the note. */
export const REDELIVERY_MS = 10 * 60_000;
/** The next messages are handed over within this time. They may be as late as the last, and nobody has seen them yet. */
export const HANDOVER_MS = 3000;

export interface Delay {
  /** The time from which the oldest change's age counts; null if changes may wait that nobody has seen. */
  since: number | null;
  /** The note counts between these times. */
  from?: number;
  until: number;
  /** Without it, the note is about every table. */
  lane?: string;
}

const keyOf = (task: TaskIdentity, place: string) => ({ pk: collectionOf(task, 'state'), sk: PREFIX + place });

export const noteDelay = ({ items }: Services, task: TaskIdentity, place: string, delay: Delay) =>
  items.put({ ...keyOf(task, place), ...delay, expiresAt: expiryAfter(delay.until, 1) });

export async function presentDelays({ items, clock }: Services, task: TaskIdentity): Promise<Delay[]> {
  const notes = await queryAll<Item & Delay>(items, collectionOf(task, 'state'), { between: [PREFIX, `${PREFIX}~`] });
  return notes.filter(({ from = 0, until }) => from <= clock.now() && clock.now() < until);
}

/** For the inbox and Kafka. `sentAt` is when the feed got the first and the last of the records that `work` queues. */
export async function notingIfLate(
  services: Services,
  task: TaskIdentity,
  { feed, sentAt: [first, last] }: { feed: string; sentAt: [number, number] },
  work: () => Promise<void>,
): Promise<void> {
  const { clock } = services;
  const isLate = clock.now() - first > LATE_MS;
  if (isLate) await noteDelay(services, task, feed, { since: first, until: clock.now() + REDELIVERY_MS });
  await work();
  if (isLate) await noteDelay(services, task, feed, { since: last, until: clock.now() + HANDOVER_MS });
}

// A writer that Lambda does not run leaves no note. So each minute a probe goes through the writes queue, and the lag is
// unknown while one is overdue.

const PROBE = 'probe';
const PROBE_OVERDUE_MS = 10_000;

export async function expectProbe(services: Services, task: TaskIdentity): Promise<void> {
  const now = services.clock.now();
  const last = await services.items.get<Item & Delay>(keyOf(task, PROBE));
  const from = last && now < last.until ? last.from : now + PROBE_OVERDUE_MS;
  await noteDelay(services, task, PROBE, { since: null, from, until: now + REDELIVERY_MS });
}

export const receiveProbe = (services: Services, task: TaskIdentity) =>
  noteDelay(services, task, PROBE, { since: null, until: services.clock.now() });
