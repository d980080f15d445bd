// Rowkeeper's own replication slot.

import { setTimeout as sleep } from 'node:timers/promises';
import { SourceFailure } from '../../../model/failures.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { PostgresTable } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { hasFeature } from './features.ts';
import { keptPublication } from './kept-publication.ts';
import { ownPublication, patiently } from './own-publication.ts';
import type { Publication } from './publication.ts';

export const IN_USE = '55006';

export interface Slot {
  name: string;
  publication: Publication;
}

export function slotOf(pool: PostgresPool, incarnation: string, kept: string | undefined): Slot {
  const name = `rowkeeper_${incarnation}`;
  return { name, publication: kept === undefined ? ownPublication(pool, name) : keptPublication(pool, kept) };
}

export const removalSql = ({ name, publication }: Slot) =>
  [`SELECT pg_drop_replication_slot('${name}');`, publication.removalSql ?? []].flat().join(' ');

const slotLost = (name: string, publication: string) =>
  new SourceFailure(
    'slot-lost',
    `The replication slot ${name} or the publication ${publication} is gone or invalid, so changes were missed. Resync the task, then start it.`,
  );

/** Answers how many bytes of log the slot holds back. */
export async function demandSlot(pool: PostgresPool, { name, publication }: Slot): Promise<number> {
  const [[lag] = []] = await select(
    pool,
    `select pg_current_wal_lsn() - confirmed_flush_lsn from pg_replication_slots
     where slot_name = $1 and wal_status is distinct from 'lost' and exists (select 1 from pg_publication where pubname = $2)`,
    [name, publication.name],
  );
  if (lag === undefined) throw slotLost(name, publication.name);
  return Math.max(0, Number(lag));
}

/** The publication comes first: a slot cannot decode log from before its publication existed. */
export async function createSlot(
  pool: PostgresPool,
  { name, publication }: Slot,
  tables: PostgresTable[],
): Promise<void> {
  const exists = (await select(pool, 'select 1 from pg_replication_slots where slot_name = $1', [name])).length > 0;
  if (!exists) await publication.create();
  await publication.add(tables);
  if (exists) return;
  // A standby that is set up for it keeps a copy of such a slot, which goes on when the standby is promoted.
  const failover = (await hasFeature(pool, 'failoverSlots')) ? ', failover => true' : '';
  await patiently(pool, `select pg_create_logical_replication_slot('${name}', 'pgoutput'${failover})`);
}

export async function dropSlot(pool: PostgresPool, { name, publication }: Slot): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await select(
        pool,
        'select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = $1 and active',
        [name],
      );
      await select(pool, 'select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1', [
        name,
      ]);
      break;
    } catch (error) {
      if ((error as DriverError).code !== IN_USE || tries === 20) throw error;
      await sleep(100);
    }
  }
  if (publication.removalSql) await select(pool, publication.removalSql);
}
