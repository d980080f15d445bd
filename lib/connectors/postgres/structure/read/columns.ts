import { groupBy } from '../../../../general/collections.ts';
import type { ColumnStructure, SequenceOptions } from '../../../../model/structure/structure.ts';
import type { PostgresColumn } from '../../catalog.ts';
import type { Queryable } from '../../pool.ts';
import type { Dependencies } from './dependencies.ts';
import { collationName, objects, SEQUENCE_OPTIONS } from './rows.ts';

interface Row extends Pick<ColumnStructure, 'declaration' | 'collation' | 'comment'> {
  relation: string;
  id: number;
  expression?: string;
  expressionOid?: string;
  /** Its NOT NULL is NOT VALID, as it can be from version 18. */
  mayHoldNulls?: boolean;
  generation?: string;
  numbering?: SequenceOptions;
}

const NEWER_FIELDS = `, exists (select 1 from pg_constraint k where k.conrelid = a.attrelid and k.contype = 'n'
    and k.conkey[1] = a.attnum and not k.convalidated) as "mayHoldNulls",
  nullif(a.attgenerated::text, '') as generation,
  case when a.attidentity <> '' then (select row_to_json(options) from (
    select ${SEQUENCE_OPTIONS} from pg_depend o join pg_sequence s on s.seqrelid = o.objid
    where o.classid = 'pg_class'::regclass and o.refclassid = 'pg_class'::regclass and o.deptype = 'i'
      and o.refobjid = a.attrelid and o.refobjsubid = a.attnum) options) end as numbering`;

const columnsQuery = (legacy: boolean) => `
  select a.attrelid::text as relation, a.attnum as id, format_type(a.atttypid, a.atttypmod) as declaration,
    case when a.attcollation <> t.typcollation then ${collationName('a.attcollation')} end as collation,
    pg_get_expr(d.adbin, d.adrelid) as expression, d.oid::text as "expressionOid", c.description as comment
    ${legacy ? '' : NEWER_FIELDS}
  from pg_attribute a join pg_type t on t.oid = a.atttypid
    left join pg_attrdef d on d.adrelid = a.attrelid and d.adnum = a.attnum
    left join pg_description c on c.objoid = a.attrelid and c.classoid = 'pg_class'::regclass and c.objsubid = a.attnum
  where a.attrelid = any($1::oid[]) and a.attnum > 0 and not a.attisdropped`;

function isPlain({ start, increment, min, max, cycles }: SequenceOptions, bytes = 8): boolean {
  return (
    [start, increment, min].every((one) => one === '1') && !cycles && BigInt(max) === 2n ** BigInt(8 * bytes - 1) - 1n
  );
}

/** Completes the columns that `findTables` gave for a table. */
export async function readColumns(db: Queryable, oids: string[], legacy: boolean, { routinesOf }: Dependencies) {
  const rows = groupBy(await objects<Row>(db, columnsQuery(legacy), oids), ({ relation, id }) => `${relation} ${id}`);
  return (oid: string, columns: PostgresColumn[]) =>
    columns.flatMap(({ name, number, type, labels, nullable, alwaysIdentity }) =>
      (rows.get(`${oid} ${number}`) ?? []).map(
        ({
          relation: _,
          expression,
          expressionOid,
          generation,
          numbering,
          mayHoldNulls = false,
          ...rest
        }): ColumnStructure => {
          const column = {
            name,
            type: labels ? { ...type, labels } : type,
            nullable: nullable || mayHoldNulls,
            ...rest,
          };
          if (numbering) {
            const options = isPlain(numbering, type.bytes) ? {} : { options: numbering };
            return { ...column, identity: { ...(alwaysIdentity && { isAlways: true }), ...options } };
          }
          if (expression === undefined) return column;
          if (!generation)
            return { ...column, default: { sql: expression, ...routinesOf(`pg_attrdef ${expressionOid}`) } };
          // Before version 15, it is the column that depends on what its expression calls.
          const routines = { ...routinesOf(`pg_class ${oid}`), ...routinesOf(`pg_attrdef ${expressionOid}`) };
          return { ...column, generated: { sql: expression, isStored: generation === 's', ...routines } };
        },
      ),
    );
}
