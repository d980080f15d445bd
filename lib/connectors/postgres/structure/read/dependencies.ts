// What tables and types need, from the dependencies that the server has recorded.

import { groupBy, memoized, unique } from '../../../../general/collections.ts';
import { FIRST_USER_OID } from '../../catalog.ts';
import type { Queryable } from '../../pool.ts';
import { objects } from './rows.ts';

/** Objects are named by their catalog and oid: `pg_type 16390`. */
interface Dependency {
  object: string;
  /** The table or type that `object` is, or is a part of. */
  holder: string;
  needed: string;
  extension?: string;
  routine?: string;
  sequence?: string;
}

/** An array or a multirange depends on its element "internally". */
const DEPENDENCIES = `
  select distinct d.classid::regclass::text || ' ' || d.objid as object,
    coalesce('pg_type ' || coalesce(nullif(k.contypid, 0), composite.reltype),
      'pg_class ' || coalesce(k.conrelid, a.adrelid, i.indrelid), d.classid::regclass::text || ' ' || d.objid) as holder,
    d.refclassid::regclass::text || ' ' || d.refobjid as needed,
    (select extname from pg_depend member join pg_extension e on e.oid = member.refobjid
      where member.classid = d.refclassid and member.objid = d.refobjid and member.deptype = 'e') as extension,
    case d.refclassid
      when 'pg_proc'::regclass then (select nspname || '.' || proname from pg_proc p join pg_namespace n on n.oid = pronamespace
        where p.oid = d.refobjid and not exists (
          select 1 from pg_depend where classid = d.refclassid and objid = p.oid and deptype = 'i'))
      when 'pg_operator'::regclass then d.refobjid::regoper::text
      when 'pg_opclass'::regclass then (select opcname::text from pg_opclass where oid = d.refobjid) end as routine,
    (select nspname || '.' || s.relname from pg_namespace n where n.oid = s.relnamespace) as sequence
  from pg_depend d
    left join pg_class s on d.refclassid = 'pg_class'::regclass and s.oid = d.refobjid and s.relkind = 'S'
    left join pg_constraint k on d.classid = 'pg_constraint'::regclass and k.oid = d.objid
    left join pg_attrdef a on d.classid = 'pg_attrdef'::regclass and a.oid = d.objid
    left join pg_index i on d.classid = 'pg_class'::regclass and i.indexrelid = d.objid
    left join pg_class composite on d.classid = 'pg_class'::regclass and composite.oid = d.objid and composite.relkind = 'c'
  where d.refobjid >= ${FIRST_USER_OID}
    and d.classid in ('pg_class'::regclass, 'pg_type'::regclass, 'pg_constraint'::regclass, 'pg_attrdef'::regclass)
    and (d.deptype = 'n' or d.deptype = 'i' and d.classid = 'pg_type'::regclass)
    and (s.oid is not null or d.refclassid in ('pg_type'::regclass, 'pg_proc'::regclass, 'pg_operator'::regclass,
      'pg_opclass'::regclass, 'pg_collation'::regclass, 'pg_am'::regclass))
  order by 3`;

export interface Dependencies {
  /** As a field, if it calls any. */
  routinesOf(object: string): { routines?: string[] };
  /** Through any chain, each after those that it needs itself. */
  neededBy(holder: string): Dependency[];
}

export function dependenciesIn(all: Dependency[]): Dependencies {
  const [byObject, byHolder] = [groupBy(all, ({ object }) => object), groupBy(all, ({ holder }) => holder)];
  function walk(holder: string, seen: Set<string>): Dependency[] {
    return (byHolder.get(holder) ?? []).flatMap((one) => {
      if (seen.has(one.needed)) return [];
      seen.add(one.needed);
      return one.extension ? [one] : [...walk(one.needed, seen), one];
    });
  }
  return {
    routinesOf(object) {
      const called = (byObject.get(object) ?? []).flatMap(({ routine, extension }) =>
        routine && !extension ? routine : [],
      );
      return called.length > 0 ? { routines: unique(called).sort() } : {};
    },
    neededBy: memoized((holder: string) => walk(holder, new Set([holder]))),
  };
}

export const readDependencies = async (db: Queryable) => dependenciesIn(await objects<Dependency>(db, DEPENDENCIES));
