// A publication that someone else keeps. Rowkeeper only checks that it carries every change of the task's tables.

import type { Subjects, TableProblem } from '../../../model/shared-problems.ts';
import { shared } from '../../../model/shared-problems.ts';
import type { PostgresTable } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { hasFeature } from './features.ts';
import type { Publication } from './publication.ts';
import { outwait, WRITERS } from './publication.ts';

/** Columns that older servers lack are read through JSON. */
const OPTIONS = `
  select quote_ident(pubname), pubinsert and pubupdate and pubdelete and pubtruncate, pubviaroot,
    to_jsonb(p) ->> 'pubgencols' = 'n'
  from pg_publication p where pubname = $1`;

/**
 * A table is there by an entry of its own, by its schema's, or with all tables. An entry is made anew when its table is
 * taken out and put back, or gets a filter. The publication's own row is written anew when its options are set.
 */
const members = (hasSchemas: boolean) => `
  select c.oid, p.oid, p.xmin, coalesce(r.oid, ${hasSchemas ? '(select oid from pg_publication_namespace where (pnpubid, pnnspid) = (p.oid, n.oid)),' : ''} 0),
    to_jsonb(r) ->> 'prqual' is not null, to_jsonb(r) ->> 'prattrs' is not null
  from pg_publication p join pg_publication_tables t using (pubname)
    join pg_namespace n on nspname = t.schemaname join pg_class c on (relnamespace, relname) = (n.oid, t.tablename)
    left join pg_publication_rel r on (prpubid, prrelid) = (p.oid, c.oid)
  where pubname = $1`;

export function keptPublication(pool: PostgresPool, name: string): Publication {
  const optionsOf = async () => (await select(pool, OPTIONS, [name]))[0];
  const membersOf = async () => select(pool, members(await hasFeature(pool, 'publishedSchemas')), [name]);
  const nothing = async () => {};

  async function problems(): Promise<string[]> {
    const [sql, hasEveryKind] = (await optionsOf()) ?? [];
    if (!sql) return [`The source has no publication "${name}". Create it, or leave source.publication out.`];
    return hasEveryKind === 't'
      ? []
      : [
          `The publication ${sql} leaves out some kinds of change. Run: ALTER PUBLICATION ${sql} SET (publish = 'insert, update, delete, truncate');`,
        ];
  }

  async function obstacles(tables: PostgresTable[]): Promise<Map<string, TableProblem>> {
    const [[general], [sql, , isViaRoot, leavesOutGenerated] = []] = [await problems(), await optionsOf()];
    const entries = new Map((await membersOf()).map(([oid, ...row]) => [oid, row]));
    const altering = (verb: string, tables: Subjects) =>
      `ALTER PUBLICATION ${sql} ${verb} TABLE ${tables.sql.map((one) => `ONLY ${one}`).join(', ')};`;
    function obstacleOf(table: PostgresTable): TableProblem | undefined {
      const { oid, relationKind, columns } = table;
      const [, , , isFiltered, isCut] = entries.get(oid) ?? [];
      const problem = (tell: (tables: Subjects) => string) =>
        shared(table, (all) => `The publication ${sql} ${tell(all)}`);
      if (general) return general;
      if (relationKind === 'p' && isViaRoot === 'f')
        return problem(
          ({ named, say }) =>
            `sends the rows of ${named} as ${say('its', 'their')} partitions'. Run: ALTER PUBLICATION ${sql} SET (publish_via_partition_root = true);`,
        );
      if (!entries.has(oid)) return problem((all) => `lacks ${all.named}. Run: ${altering('ADD', all)}`);
      if (isFiltered === 't' || isCut === 't')
        return problem(
          (all) =>
            `has only some ${isCut === 't' ? 'columns' : 'rows'} of ${all.named}. Run: ${altering('DROP', all)} ${altering('ADD', all)}`,
        );
      if (leavesOutGenerated === 't' && columns.some(({ computed }) => computed))
        return problem(
          ({ named }) =>
            `leaves out the generated columns of ${named}. Run: ALTER PUBLICATION ${sql} SET (publish_generated_columns = stored);`,
        );
      return undefined;
    }
    return new Map(
      tables.flatMap((table) => [obstacleOf(table) ?? []].flat().map((text) => [table.oid, text] as const)),
    );
  }

  return {
    name,
    isKept: true,
    names: async () => [name],
    create: nothing,
    add: nothing,
    remove: nothing,
    problems,
    obstacles,

    async published() {
      const rows = (await membersOf()) as [string, string, string, string][];
      const whole = rows.map(
        ([oid, publication, written, entry]) =>
          [oid, { membership: { publication, entry, alterations: Number(written) } }] as const,
      );
      return { whole: new Map(whole), byPartition: new Map() };
    },

    // Nothing tells when the table's entry was committed, so every transaction that is writing it now may be such a one.
    async outwaitWriters({ oid }, waitMs) {
      const writers = (await select(pool, WRITERS, [oid])).flat();
      return (
        writers.length === 0 ||
        outwait(pool, `${WRITERS} and own.transactionid::text = any($2)`, [oid, writers], waitMs)
      );
    },
  };
}
