// Indexes, checks and foreign keys, of tables and of partitions.

import { groupBy } from '../../../../general/collections.ts';
import { symbolOf, tokenize } from '../../../../model/expressions/tokens.ts';
import type {
  CheckStructure,
  Constraints,
  ForeignKeyStructure,
  IndexPart,
  IndexStructure,
} from '../../../../model/structure/structure.ts';
import { catalogRace } from '../../../sql/faults.ts';
import { ACTIONS, NULLED_COLUMNS, newerField } from '../../foreign-keys.ts';
import type { Queryable } from '../../pool.ts';
import { firstList } from '../../sql-text.ts';
import type { Dependencies } from './dependencies.ts';
import { objects } from './rows.ts';

interface Row {
  oid: string;
  relation: string;
  name: string;
  /** A partition has it from its table. */
  isInherited?: boolean;
  isValid: boolean;
  deferral?: 'immediate' | 'deferred';
}

interface IndexRow extends Row, Pick<IndexStructure, 'kind' | 'method' | 'where' | 'parameters'> {
  definition?: string;
  /** Null for an expression. The included ones come last. */
  columns: (string | null)[];
  operators?: string[];
  isPrimary: boolean;
  constraint?: string;
}

interface ConstraintRow extends Row {
  condition?: string;
  isEnforced?: boolean;
  hasPeriod?: boolean;
  columns: string[];
  parentSchema: string;
  parentName?: string;
  parentColumns: string[];
  onDelete: string;
  onUpdate: string;
  nulledColumns?: string[];
  matchesFully: boolean;
}

const DEFERRAL = `case when k.condeferred then 'deferred' when k.condeferrable then 'immediate' end as deferral`;

const namesOf = (relation: string, numbers: string) => `array(
  select (select attname::text from pg_attribute where attrelid = ${relation} and attnum = ${numbers}[place])
  from generate_subscripts(${numbers}, 1) place order by place)`;

const indexesQuery = (legacy: boolean) => `
  select c.oid::text, i.indrelid::text as relation, c.relname as name, ${legacy ? 'false' : 'c.relispartition'} as "isInherited",
    i.indisvalid as "isValid", i.indisprimary as "isPrimary", k.oid::text as constraint, ${DEFERRAL}, am.amname as method,
    case when i.indisexclusion then 'exclusion' when i.indisunique then 'unique' else 'plain' end as kind,
    pg_get_indexdef(c.oid) as definition, ${namesOf('i.indrelid', 'i.indkey')} as columns,
    pg_get_expr(i.indpred, i.indrelid) as where, array_to_string(c.reloptions, ', ') as parameters,
    case when i.indisexclusion then array(
      select case when nspname = 'pg_catalog' then oprname::text else 'OPERATOR(' || quote_ident(nspname) || '.' || oprname || ')' end
      from generate_subscripts(k.conexclop, 1) place, pg_operator o join pg_namespace n on n.oid = o.oprnamespace
      where o.oid = k.conexclop[place] order by place) end as operators
  from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am am on am.oid = c.relam
    left join pg_constraint k on k.conrelid = i.indrelid and k.conindid = c.oid and k.contype in ('p', 'u', 'x')
  where i.indrelid = any($1::oid[]) order by c.relname`;

/** A key to a partitioned table has a copy for each of that table's partitions. */
const constraintsQuery = (legacy: boolean) => `
  select k.oid::text, k.conrelid::text as relation, k.conname as name, k.convalidated as "isValid", ${DEFERRAL},
    pg_get_expr(k.conbin, k.conrelid) as condition, ${namesOf('k.conrelid', 'k.conkey')} as columns,
    n.nspname as "parentSchema", p.relname as "parentName", ${namesOf('k.confrelid', 'k.confkey')} as "parentColumns",
    k.confdeltype::text as "onDelete", k.confupdtype::text as "onUpdate", k.confmatchtype = 'f' as "matchesFully"
    ${
      legacy
        ? ''
        : `, k.coninhcount > 0 as "isInherited", ${newerField('conenforced')} as "isEnforced", ${newerField('conperiod')} as "hasPeriod",
    case when k.confdeltype in ('n', 'd') then ${NULLED_COLUMNS} end as "nulledColumns"`
    }
  from pg_constraint k left join pg_class p on p.oid = k.confrelid left join pg_namespace n on n.oid = p.relnamespace
  where k.conrelid = any($1::oid[]) and k.contype in ('c', 'f')
    ${legacy ? '' : 'and not exists (select 1 from pg_constraint up where up.oid = k.conparentid and up.conrelid = k.conrelid)'}
  order by k.conname`;

function partOf(printed: string, column: string | null | undefined, operator: string | undefined): IndexPart {
  const end = column ? tokenize(printed, 'postgres')[0]?.end : firstList(printed).end;
  const [head, rest] = [printed.slice(0, end), printed.slice(end)];
  const ascending = rest.replace(/ DESC(?=( NULLS LAST)?$)/, '');
  const options = `${ascending}${operator ? ` WITH ${operator}` : ''}`.trim();
  return {
    ...(column ? { column } : { expression: head.startsWith('(') ? head.slice(1, -1) : head }),
    ...(ascending !== rest && { isDescending: true }),
    ...(options && { options }),
  };
}

function indexOf(row: IndexRow, { routinesOf }: Dependencies): IndexStructure {
  const { name, kind, method, definition = '', columns, operators, where, deferral, parameters } = row;
  const { items, end } = firstList(definition);
  const sayings = tokenize(definition.slice(end), 'postgres').map(symbolOf).join(' ');
  const include = columns.slice(items.length) as string[];
  return {
    name,
    kind,
    // GaussDB's name for the same, on tables that it updates in place.
    method: method === 'ubtree' ? 'btree' : method,
    parts: items.map((item, at) => partOf(item, columns[at], operators?.[at])),
    ...(where && { where }),
    ...(include.length > 0 && { include }),
    ...(row.constraint && { isConstraint: true }),
    ...(row.isPrimary && { isPrimary: true }),
    ...(deferral && { deferral }),
    ...(sayings.includes('nulls not distinct') && { nullsAreEqual: true }),
    ...(parameters && { parameters }),
    ...(!row.isValid && { isUnfinished: true }),
    ...routinesOf(`pg_class ${row.oid}`),
  };
}

/** At the target it would refuse rows that the source takes. */
const proofOf = ({ isValid, isEnforced = true }: ConstraintRow) => ({
  ...(!isValid && { isUnproven: true }),
  ...(!isEnforced && { leftOut: 'It is not enforced at the source.' }),
});

const checkOf = (row: ConstraintRow, { routinesOf }: Dependencies): CheckStructure => ({
  name: row.name,
  condition: { sql: row.condition as string, ...routinesOf(`pg_constraint ${row.oid}`) },
  ...proofOf(row),
});

function foreignKeyOf(row: ConstraintRow): ForeignKeyStructure {
  const { name, columns, parentColumns, onDelete, onUpdate, nulledColumns, deferral, matchesFully } = row;
  const restricts = (['delete', 'update'] as const).filter((_, at) => [onDelete, onUpdate][at] === 'r');
  return {
    name,
    columns,
    parent: { schema: row.parentSchema, name: row.parentName as string },
    parentColumns,
    onDelete: ACTIONS[onDelete] ?? 'refuse',
    onUpdate: ACTIONS[onUpdate] ?? 'refuse',
    ...(nulledColumns && { nulledColumns }),
    ...(restricts.length > 0 && { restricts }),
    ...(deferral && { deferral }),
    ...(matchesFully && { matchesFully }),
    ...proofOf(row),
    ...(row.hasPeriod && { leftOut: 'It refers to a period.' }),
  };
}

/** Begins the name of a check that a build adds for its own use. */
export const BUILDING = 'rowkeeper_building_';

/** Answers a relation's by its oid, with its primary key among the indexes. */
export async function readConstraints(db: Queryable, oids: string[], legacy: boolean, dependencies: Dependencies) {
  const byRelation = async <R extends Row>(sql: string) =>
    groupBy(await objects<R>(db, sql, oids), ({ relation }) => relation);
  const indexes = await byRelation<IndexRow>(indexesQuery(legacy));
  const lost = [...indexes.values()].flat().find(({ isPrimary, definition }) => isPrimary && !definition);
  // A table that was dropped since the snapshot would pass for one that has lost its key.
  if (lost) throw catalogRace(`index ${lost.name}`);
  const constraints = await byRelation<ConstraintRow>(constraintsQuery(legacy));
  return (oid: string, { ownOnly = false } = {}): Constraints => {
    const of = <R extends Row>(rows: Map<string, R[]>) =>
      (rows.get(oid) ?? []).filter((row) => !(ownOnly && row.isInherited));
    // What is dropped during the read has no definition.
    return {
      indexes: of(indexes)
        .filter(({ definition }) => definition)
        .map((row) => indexOf(row, dependencies)),
      checks: of(constraints)
        .filter(({ name, condition }) => condition && !(name.startsWith(BUILDING) && condition === 'true'))
        .map((row) => checkOf(row, dependencies)),
      foreignKeys: of(constraints)
        .filter(({ parentName }) => parentName)
        .map(foreignKeyOf),
    };
  };
}
