// Adds a partition whose rows are in the default partition so far.

import type { Alteration } from '../../../model/structure/alterations.ts';
import { select } from '../pool.ts';
import type { Session } from './present.ts';
import { runAll } from './session.ts';
import { alterTable, named } from './spell/clauses.ts';

const DEFAULT_PARTITION = `
  select partdefid::regclass::text, (select string_agg(quote_ident(attname), ', ') from pg_attribute
    where attrelid = partrelid and attnum > 0 and not attisdropped and attgenerated = '')
  from pg_partitioned_table where partrelid = $1::regclass`;

/** They would take a moved row for a deleted one, and cascade. */
const KEYS_TO_IT = `
  select format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
  from pg_constraint where contype = 'f' and conparentid = 0
    and confrelid in (select relid from pg_partition_ancestors($1::regclass) union select relid from pg_partition_tree($1::regclass))`;

const TRIGGERS = `
  select format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
    format('ALTER TABLE %s ENABLE %s TRIGGER %I', tgrelid::regclass, case tgenabled when 'A' then 'ALWAYS' when 'R' then 'REPLICA' end, tgname)
  from pg_trigger join pg_class c on c.oid = tgrelid
  where not tgisinternal and tgenabled <> 'D' and c.relkind = 'r' and tgrelid in (
    select top from unnest($1::regclass[]) top union select relid from unnest($1::regclass[]) top, pg_partition_tree(top))`;

export async function addPartitionFromDefault(
  { client }: Session,
  { table, partition }: Extract<Alteration, { partition: unknown }>,
  creation: string[],
): Promise<void> {
  const rowsOf = async (sql: string, ...values: unknown[]) => (await select(client, sql, values)) as [string, string][];
  async function without(pairs: [undo: string, redo: string][], work: () => Promise<void>) {
    await runAll(
      client,
      pairs.map(([undo]) => undo),
    );
    await work();
    await runAll(
      client,
      pairs.map(([, redo]) => redo),
    );
  }

  const [[rest, columns] = ['', '']] = await rowsOf(DEFAULT_PARTITION, named(table));
  const detaching: [string, string] = [
    alterTable(table, `DETACH PARTITION ${rest}`),
    alterTable(table, `ATTACH PARTITION ${rest} DEFAULT`),
  ];
  await without(await rowsOf(KEYS_TO_IT, rest), () =>
    without([detaching], async () => {
      await runAll(client, creation);
      const [[bounds] = []] = await rowsOf('select pg_get_partition_constraintdef($1::regclass)', named(partition));
      await without(await rowsOf(TRIGGERS, [rest, named(partition)]), () =>
        runAll(client, [
          // A table with checks that are still due cannot be altered.
          'SET CONSTRAINTS ALL IMMEDIATE',
          `WITH moved AS (DELETE FROM ${rest} WHERE ${bounds} RETURNING ${columns}) INSERT INTO ${named(partition)} (${columns}) OVERRIDING SYSTEM VALUE SELECT * FROM moved`,
        ]),
      );
    }),
  );
}
