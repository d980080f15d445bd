// Rowkeeper's own replication slot, which shares its name with the publication.
import { setTimeout as sleep } from 'node:timers/promises';
import { SourceFailure } from '../../../model/failures.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { PostgresTable } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { hasFeature } from './features.ts';
import { createPublications, patiently, publicationNames, publish } from './publication.ts';

export const IN_USE = '55006';

export const slotName = (incarnation: string) => `rowkeeper_${incarnation}`;

export const removalSql = (name: string) =>
  `SELECT pg_drop_replication_slot('${name}'); DROP PUBLICATION IF EXISTS ${publicationNames(name).join(', ')};`;

const slotLost = (name: string) =>
  new SourceFailure(
    'slot-lost',
    `The replication slot or publication ${name} is gone or invalid, so changes were missed. Resync the task, then start it.`,
  );

/** Answers how many bytes of log the slot holds back. */
export async function demandSlot(pool: PostgresPool, name: string): Promise<number> {
  const [[lag] = []] = await select(
    pool,
    `select pg_current_wal_lsn() - confirmed_flush_lsn from pg_replication_slots
     where slot_name = $1 and wal_status is distinct from 'lost' and exists (select 1 from pg_publication where pubname = $1)`,
    [name],
  );
  if (lag === undefined) throw slotLost(name);
  return Math.max(0, Number(lag));
}

/** The publication comes first: a slot cannot decode log from before its publication existed. */
export async function createSlot(pool: PostgresPool, name: string, tables: PostgresTable[]): Promise<void> {
  const exists = (await select(pool, 'select 1 from pg_replication_slots where slot_name = $1', [name])).length > 0;
  if (!exists) await createPublications(pool, name);
  await publish(pool, name, tables);
  if (exists) return;
  // A standby that is set up for it keeps a copy of such a slot, which goes on when the standby is promoted.
  const failover = (await hasFeature(pool, 'failoverSlots')) ? ', failover => true' : '';
  await patiently(pool, `select pg_create_logical_replication_slot('${name}', 'pgoutput'${failover})`);
}

export async function dropSlot(pool: PostgresPool, name: string): Promise<void> {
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
  await select(pool, `drop publication if exists ${publicationNames(name)}`);
}
