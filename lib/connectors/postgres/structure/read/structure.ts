import { groupBy, unique } from '../../../../general/collections.ts';
import type { ObjectName, Partitioning, Structure, TableStructure } from '../../../../model/structure/structure.ts';
import { qualified } from '../../../../model/structure/structure.ts';
import { findTables } from '../../catalog.ts';
import type { Queryable } from '../../pool.ts';
import { describeTriggers } from '../../triggers.ts';
import { readColumns } from './columns.ts';
import { readConstraints } from './constraints.ts';
import { readDialect, readRest } from './database.ts';
import { readDependencies } from './dependencies.ts';
import { objects, withoutSearchPath } from './rows.ts';
import { readTypes } from './types.ts';

interface Relation extends ObjectName {
  oid: string;
  /** The asked table that it is, or is a partition of. */
  root: string;
  parent?: string;
  holdsRows: boolean;
  bounds?: string;
  by?: string;
  comment?: string;
}

const LEGACY_TREES = 'with tree (root, part, parent) as (select root, root, null::oid from unnest($1::oid[]) root)';
const TREES = `with recursive tree (root, part, parent) as (
  select root, root, null::oid from unnest($1::oid[]) root
  union all select root, inhrelid, part from tree join pg_inherits on inhparent = part join pg_class c on c.oid = inhrelid
  where c.relispartition)`;

const relationsQuery = (legacy: boolean, withBounds: boolean) => `${legacy ? LEGACY_TREES : TREES}
  select c.oid::text, root::text, parent::text, n.nspname as schema, c.relname as name, c.relkind = 'r' as "holdsRows",
    obj_description(c.oid, 'pg_class') as comment
    ${legacy || !withBounds ? '' : `, pg_get_expr(c.relpartbound, c.oid) as bounds, case when c.relkind = 'p' then pg_get_partkeydef(c.oid) end as by`}
  from tree join pg_class c on c.oid = part join pg_namespace n on n.oid = c.relnamespace order by n.nspname, c.relname`;

/** These tables, and all their partitions. To print their bounds, it waits for whoever has locked them. */
export const readRelations = (db: Queryable, oids: string[], legacy: boolean, withBounds = true) =>
  objects<Relation>(db, relationsQuery(legacy, withBounds), oids);

/** Within a transaction. At a source, a bare name may be in any one schema. */
export async function readStructure(
  db: Queryable,
  names: string[],
  legacy: boolean,
  isTarget: boolean,
): Promise<Structure> {
  const dialect = await readDialect(db, legacy, isTarget);
  const found = await findTables(db, names, { legacy, anySchema: !isTarget });
  const oids = unique(found.map(({ relation }) => relation.oid));

  return withoutSearchPath(db, async () => {
    const relations = await readRelations(db, oids, legacy);
    const dependencies = await readDependencies(db);
    const types = await readTypes(db, legacy, dependencies);
    const columnsOf = await readColumns(db, oids, legacy, dependencies);
    const constraintsOf = await readConstraints(db, unique(relations.map(({ oid }) => oid)), legacy, dependencies);
    const triggersOf = await describeTriggers(db, oids, legacy);
    const trees = groupBy(relations, ({ root }) => root);
    const children = groupBy(relations, ({ root, parent }) => `${root} ${parent}`);

    function partitioningOf({ root, oid, by }: Relation): { partitioning?: Partitioning } {
      if (!by) return {};
      const partitions = (children.get(`${root} ${oid}`) ?? []).map((partition) => ({
        schema: partition.schema,
        name: partition.name,
        bounds: partition.bounds as string,
        ...constraintsOf(partition.oid, { ownOnly: true }),
        ...partitioningOf(partition),
      }));
      return { partitioning: { by, partitions } };
    }

    const needsOf = ({ oid }: Relation) =>
      dependencies.neededBy(`pg_class ${oid}`).flatMap(({ needed, extension, sequence }) => {
        const type = types.get(needed);
        return extension ?? sequence ?? (type ? qualified(type) : []);
      });

    const tables = found.flatMap(({ name, relation: { oid }, columns }): [string, TableStructure][] => {
      const tree = trees.get(oid) ?? [];
      const root = tree.find((one) => one.oid === oid);
      if (!root) return [];
      const { indexes, ...constraints } = constraintsOf(oid);
      const key = indexes.find(({ isPrimary }) => isPrimary);
      const { include, deferral } = key ?? {};
      const table: TableStructure = {
        schema: root.schema,
        name: root.name,
        columns: columnsOf(oid, columns),
        primaryKey: key?.parts.map(({ column }) => column as string) ?? [],
        ...(key && { primaryKeyIndex: { name: key.name, ...(include && { include }), ...(deferral && { deferral }) } }),
        indexes: indexes.filter((index) => index !== key),
        ...constraints,
        ...partitioningOf(root),
        ...(root.comment && { comment: root.comment }),
        triggers: unique(triggersOf(oid).map((trigger) => trigger.name)),
        needs: unique(tree.flatMap(needsOf)).sort(),
      };
      return [[name, table]];
    });
    return {
      dialect,
      tables: Object.fromEntries(tables),
      types: [...types.values()],
      ...(await readRest(db, oids, legacy)),
    };
  });
}
