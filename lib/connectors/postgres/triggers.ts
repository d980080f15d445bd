import type { Trigger } from '../../model/schema/foreign-keys.ts';
import { rowsByTable, trees } from './partition-trees.ts';
import type { Queryable } from './pool.ts';

const FIRES: Record<string, Trigger['fires']> = { R: 'replica', A: 'always' };

const triggersQuery = (legacy: boolean) => `
  select distinct root, tgname, proname, tgenabled
  from (${trees(legacy)}) tree join pg_trigger on tgrelid = part join pg_proc f on f.oid = tgfoid
  where not tgisinternal and tgenabled <> 'D' order by 2, 3, 4`;

/** Answers, by a table's oid, those that are switched on in it or in a partition. */
export async function describeTriggers(db: Queryable, oids: string[], legacy: boolean) {
  const rowsOf = await rowsByTable(db, triggersQuery(legacy), oids);
  return (oid: string) =>
    rowsOf(oid).map(
      ([, name = '', called, enabled = '']): Trigger => ({ name, function: called, fires: FIRES[enabled] ?? 'origin' }),
    );
}
