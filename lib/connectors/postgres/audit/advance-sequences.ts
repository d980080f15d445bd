import pg from 'pg';
import { chunks } from '../../../general/collections.ts';
import { listed } from '../../../general/text.ts';
import type { CounterMove, RefusedMove } from '../../../model/counters/counter.ts';
import { isWithin, wrapped } from '../../../model/counters/counter.ts';
import type { Side } from '../../sql/audit.ts';
import type { DriverError } from '../../sql/faults.ts';
import { LOCK_WAIT_SECONDS, stillInUse } from '../../sql/sequences.ts';
import { type PostgresPool, select, setting } from '../pool.ts';
import { optionsOf, RELATIONS_A_QUERY } from './sequences.ts';

const LOCK_NOT_AVAILABLE = '55P03';

const rightsQuery = (legacy: boolean) => `
  select sql, has_table_privilege(c.oid, 'UPDATE'), pg_has_role(c.relowner, 'USAGE'), s.seqcache,
    quote_ident(n.nspname), quote_ident(current_user)
  from unnest($1::text[]) sql join pg_class c on c.oid = sql::regclass
    join pg_namespace n on n.oid = c.relnamespace join ${optionsOf(legacy)} s on s.seqrelid = c.oid`;

function statementsOf({ counter: { sql }, from, next }: CounterMove, cache: string): string[] {
  const last = next - from.step;
  // One that caches is left uncalled, so that a later cut-over sees that no session holds any of its values.
  const isCalled = isWithin(from, last) && (cache === '1' || !isWithin(from, next));
  // The application may have drawn on it since it was read.
  const isBehind = `last_value::numeric + case when is_called then ${from.step} else 0 end ${from.step < 0n ? '>' : '<'} ${next}`;
  return [
    // Sessions keep their cached values through a setval, and drop them after any ALTER.
    ...(from.isCached ? [`alter sequence ${sql} cache ${cache}`] : []),
    `select setval(${pg.escapeLiteral(sql)}, '${isCalled ? last : next}', ${isCalled}) from ${sql} where ${isBehind}`,
  ];
}

export async function advanceSequences(
  pool: PostgresPool,
  side: Side,
  moves: CounterMove[],
  legacy: boolean,
): Promise<RefusedMove[]> {
  const refused: RefusedMove[] = [];
  for (const some of chunks(moves, RELATIONS_A_QUERY)) {
    const rows = await select(pool, rightsQuery(legacy), [some.map(({ counter }) => counter.sql)]);
    const rightsTo = new Map((rows as string[][]).map(([sql, ...rights]) => [sql, rights]));
    const statements = some.flatMap((move) => {
      const { counter, from, next } = move;
      const [mayUpdate, isOwner, cache = '1', schema, user] = rightsTo.get(counter.sql) ?? [];
      const remedy =
        from.isCached && isOwner !== 't'
          ? `Sessions may have cached its old values. As its owner, run: ALTER SEQUENCE ${counter.sql} RESTART WITH ${wrapped(from, next)};`
          : mayUpdate !== 't' && `Run: GRANT UPDATE ON ALL SEQUENCES IN SCHEMA ${schema} TO ${user};`;
      if (remedy) refused.push({ counter, remedy });
      return remedy ? [] : statementsOf(move, cache);
    });
    const waiting = setting({ lock_timeout: `${LOCK_WAIT_SECONDS}s` }, 'transaction');
    await pool
      .using((client) => client.query([waiting, ...statements].join(';')))
      .catch((error: DriverError) => {
        if (error.code !== LOCK_NOT_AVAILABLE) throw error;
        const cached = some.filter(({ from }) => from.isCached);
        const names = (cached.length > 0 ? cached : some).map(({ counter }) => counter.sql);
        throw side.refused(stillInUse(`${names.length > 1 ? 'one of ' : ''}${listed(names)}`));
      });
  }
  return refused;
}
