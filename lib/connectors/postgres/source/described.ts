// A table as a source needs it described: with its generated columns, its unique indexes and its heirs.

import { groupBy } from '../../../general/collections.ts';
import type { TableDefinition } from '../../../model/definition/definition.ts';
import { columnsOf } from '../../../model/expressions/columns.ts';
import type { CatalogueColumn } from '../../../model/schema/catalogue.ts';
import type { Generated } from '../../../model/schema/structure.ts';
import { describePostgres, type PostgresTable } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { hasFeature } from './features.ts';

export interface DescribedTable extends PostgresTable {
  sourceColumns: CatalogueColumn[];
  storage: string;
  namedBy?: string;
  heirs: string[];
  /** Those that hold for every row, and are on plain columns. */
  uniqueIndexes: { name: string; columns: string[]; isDeferrable: boolean }[];
}

/** A rename also renames the table's row type, which grants, indexes and upkeep leave alone. */
const TABLES = `
  select c.oid, c.relfilenode,
    array_to_json(array(
      select n.nspname || '.' || h.relname from pg_inherits join pg_class h on h.oid = inhrelid join pg_namespace n on n.oid = h.relnamespace
      where inhparent = c.oid and not h.relispartition and h.relpersistence <> 't' order by 1)),
    array_to_json(array(
      select json_build_object('name', x.relname, 'isDeferrable', not i.indimmediate, 'columns', array(
        select attname from pg_attribute where attrelid = c.oid and attnum = any((i.indkey::int2[])[0:i.indnkeyatts - 1])))
      from pg_index i join pg_class x on x.oid = i.indexrelid
      where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null order by x.relname)),
    (select xmin from pg_type where oid = c.reltype)
  from pg_class c where c.oid = any($1::oid[])`;

/** Renaming a label or adding a field to a type changes the text of values, and touches no table. */
const SPELLINGS = `
  with recursive used(oid) as (
    select a.atttypid
    union
    select part from used join pg_type t using (oid), lateral (
      select t.typbasetype union all select t.typelem union all select rngsubtype from pg_range where rngtypid = t.oid
      union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0) parts(part)
    where part >= 16384)
  select json_object_agg(id, spelling order by id) from (
    select e.oid, enumlabel::text from pg_enum e join used on used.oid = enumtypid
    union all
    select t.oid, string_agg(attnum::text, ' ' order by attnum) from used join pg_type t using (oid)
    join pg_attribute on attrelid = t.typrelid and attnum > 0 and not attisdropped group by t.oid) spelt(id, spelling)`;

/** An expression is given only if it needs nothing that the user made, which another database may lack. */
const COLUMNS = `
  select a.attrelid, a.attnum, a.xmin, a.atthasmissing, a.attgenerated, (
    select pg_get_expr(adbin, adrelid) from pg_attrdef d
    where a.attgenerated <> '' and adrelid = a.attrelid and adnum = a.attnum and not exists (
      select 1 from pg_depend p left join pg_attribute input on (input.attrelid, input.attnum) = (p.refobjid, p.refobjsubid)
      where ((p.classid, p.objid) = ('pg_attrdef'::regclass, d.oid) or (p.classid, p.objid, p.objsubid) = ('pg_class'::regclass, adrelid, adnum))
        and (p.refobjid <> adrelid and p.refobjid >= 16384 or input.atttypid >= 16384))),
    (select pg_get_expr(adbin, adrelid) from pg_attrdef where a.attgenerated <> '' and adrelid = a.attrelid and adnum = a.attnum),
    case a.attcollation when 0 then a.atttypid = 'uuid'::regtype else (
      select case when c.collprovider = 'd' then (select datcollate::text from pg_database d
          where datname = current_database() and to_jsonb(d) ->> 'datlocprovider' is distinct from 'i')
        when c.collprovider = 'b' then 'C' else c.collcollate::text end ~* '^(C|POSIX|C\\.utf-?8)$'
      from pg_collation c where c.oid = a.attcollation) end,
    (select oid from pg_attrdef where a.attgenerated <> '' and adrelid = a.attrelid and adnum = a.attnum),
    case when a.atttypid >= 16384 then (${SPELLINGS}) end
  from pg_attribute a where a.attrelid = any($1::oid[]) and a.attnum > 0 and not a.attisdropped`;

/** By their `source`. With `isLogged`, their changes come from the log. */
export function describeSourceTables(
  pool: PostgresPool,
  tables: TableDefinition[],
  isLogged: boolean,
): Promise<Map<string, DescribedTable>> {
  return pool.inSnapshot(async (client) => {
    const names = tables.map(({ source }) => source);
    const described = await describePostgres(client, names, { anySchema: true, pool });
    const oids = [...described.values()].map(({ oid }) => oid);
    const tableRows = new Map((await select(client, TABLES, [oids])).map(([oid, ...row]) => [oid, row as string[]]));
    const columnRows = groupBy(await select(client, COLUMNS, [oids]), ([oid]) => oid);
    const hasGenerated = [...described.values()].some(({ columns }) => columns.some(({ computed }) => computed));
    const logsStored = hasGenerated && (await hasFeature(client, 'generatedColumnsInLog'));

    function generatedOf(kind: string, expression: string | undefined): Generated {
      const isStored = kind === 's';
      return { engine: 'postgres', expression, isStored, isUnlogged: isLogged && !(isStored && logsStored) };
    }

    function extended(table: PostgresTable): DescribedTable {
      const [storage = '', heirs = '[]', uniqueIndexes = '[]', namedBy] = tableRows.get(table.oid) ?? [];
      const facts = new Map(columnRows.get(table.oid)?.map(([, number, ...row]) => [Number(number), row]));
      const sourceColumns = table.columns.map(({ name, type, nullable, number, labels }): CatalogueColumn => {
        const [alteredBy, hasMissing, kind, expression, computation, sortsByBytes, id, spellings] =
          facts.get(number) ?? [];
        const generated = kind
          ? {
              ...generatedOf(kind, expression ?? undefined),
              id: id ?? undefined,
              inputs: columnsOf(computation ?? '', 'postgres'),
            }
          : undefined;
        return {
          name,
          type,
          nullable,
          id: number,
          generated,
          labels,
          sortsByBytes: (sortsByBytes === 't' && !type.collation) || undefined,
          spellings: spellings ? JSON.parse(spellings) : undefined,
          alteredBy: alteredBy ?? undefined,
          fillsOldRows: hasMissing === 't',
        };
      });
      return {
        ...table,
        sourceColumns,
        storage,
        namedBy,
        heirs: JSON.parse(heirs),
        uniqueIndexes: JSON.parse(uniqueIndexes),
      };
    }
    return new Map([...described].map(([source, table]) => [source, extended(table)]));
  });
}
