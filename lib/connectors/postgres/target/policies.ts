// A policy makes an update or a delete pass over the rows that it hides, and reports success.
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared } from '../../../model/shared-problems.ts';
import { type Queryable, select } from '../pool.ts';

/** Rows are hidden unless, for each of SELECT, UPDATE and DELETE, a policy admits all and none restricts. */
const HIDING = `
  select t.oid, t.oid::regclass::text, quote_ident(current_user) from unnest($1::oid[]) t (oid)
  where row_security_active(t.oid) and exists (
    select 1 from unnest(array['r', 'w', 'd']) command, lateral (
      select bool_or(polpermissive and admits_all) as is_open, bool_or(not polpermissive and not admits_all) as is_restricted
      from (select *, pg_get_expr(polqual, polrelid) = 'true' as admits_all from pg_policy) p
      where polrelid = t.oid and polcmd::text in (command, '*')
        and exists (select 1 from unnest(polroles) r where case r when 0 then true else pg_has_role(r, 'USAGE') end)
    ) policies where is_open is not true or is_restricted)`;

/** By the table's oid: why it cannot be kept equal to its source, and what mends that. */
export async function policyProblems(db: Queryable, oids: string[]): Promise<Map<string, TableProblem>> {
  const rows = oids.length > 0 ? await select(db, HIDING, [oids]) : [];
  return new Map(
    rows.map(([oid, table, user]) => [
      oid as string,
      shared({ name: table as string }, ({ named, say }) => {
        const policy = ` or, if no policy is restrictive: CREATE POLICY rowkeeper ON ${table} TO ${user} USING (true);`;
        return `Row-level security hides rows of ${say(`the target table ${named}`, `${named} at the target`)}, so updates and deletes would miss them. Run: ALTER ROLE ${user} BYPASSRLS;${say(policy, '')}`;
      }),
    ]),
  );
}
