// What finding rows may cost, by the server's own count of the rows that it read.
import { describe, expect, onTestFinished, test } from 'vitest';
import { batchOf, connectTarget, write } from './contract.ts';
import { REPLICA } from './replica-contract.ts';

const ROWS = 6000;
const SOUGHT = 600;
/** A patch takes two statements, and MySQL counts the rows that each is given. One pass over the table would cost ten. */
const MOST_READS_EACH = 8;
/** MySQL takes the values in two lots, and counts a search among them for each row. A pass for each would be 600. */
const MOST_PASSES = 9;

/** In a view, since only the writer's own session can tell. PostgreSQL's includes the entries of indexes. */
const READS = {
  postgres: `create view rows_read as select 1 as id, sum(pg_stat_get_xact_tuples_returned(oid)) as n from pg_class
    where relnamespace = 'public'::regnamespace`,
  mysql: (schema) => `create view rows_read as select 1 as id, sum(variable_value) as n from ${schema}.session_status
    where variable_name like 'Handler_read%'`,
};

const DIGITS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => `select ${digit} as d`).join(' union all ');
const FILL = `insert into t select 1, n, n, n, 0 from (select 1000 * a.d + 100 * b.d + 10 * c.d + e.d as n
  from (${DIGITS}) a, (${DIGITS}) b, (${DIGITS}) c, (${DIGITS}) e) numbers where n < ${ROWS}`;

const COLUMNS = 'tenant int not null, id int not null, up int, slot int not null, qty int';
const INDEX = 'create index by_up on t (up)';
const SHAPES = {
  'a plain key': `create table t (${COLUMNS}, primary key (id)); ${INDEX}`,
  'a key of two columns': `create table t (${COLUMNS}, primary key (tenant, id)); ${INDEX}`,
  'a second unique index and a key to itself': `create table t (${COLUMNS}, primary key (id), unique (slot)); ${INDEX};
    alter table t add foreign key (up) references t (id)`,
};
/** GaussDB's dialect is older than these. */
const PARTITIONED = {
  partitions: `create table t (${COLUMNS}, primary key (tenant, id)) partition by hash (id); ${INDEX};
    ${[0, 1, 2].map((n) => `create table t${n} partition of t for values with (modulus 3, remainder ${n});`).join('')}`,
};
const POSTGRES_SHAPES = {
  'a deferrable key': `create table t (${COLUMNS}, primary key (id) deferrable, unique (slot) deferrable); ${INDEX}`,
  'a trigger': `${SHAPES['a key of two columns']};
    create function pass() returns trigger language plpgsql as $$ begin return null; end $$;
    create trigger passing after update or delete on t for each row execute function pass(); alter table t enable always trigger passing`,
};

/** The statements that fill the table, and leave it with such statistics. */
const STATISTICS = {
  postgres: {
    none: [FILL],
    'of an empty table': ['analyze t', FILL],
    'of a table whose rows were all deleted': [FILL, 'delete from t', 'analyze t', FILL],
    'that are true': [FILL, 'analyze t'],
  },
  mysql: {
    'of an empty table': ['alter table t stats_auto_recalc = 0', 'analyze table t', FILL, 'flush tables t'],
    'that are true': [FILL, 'analyze table t'],
  },
};

const ids = (start) => Array.from({ length: SOUGHT }, (_, at) => String(10 * at + start));

export function costContract(newDatabase, type, settings = {}) {
  async function given(statements) {
    const database = await newDatabase('');
    const isMariadb = type === 'mysql' && (await database.rows('select version()'))[0].includes('MariaDB');
    const view =
      type === 'mysql' ? READS.mysql(isMariadb ? 'information_schema' : 'performance_schema') : READS.postgres;
    for (const sql of [view, ...statements]) await database.run(sql);
    const { target, open } = await connectTarget(database, settings);
    const counter = await open('rows_read', { key: ['id'] });

    /** Keeps nothing of the work. */
    async function readsOf(work, options = REPLICA) {
      const transaction = await target.begin(options);
      onTestFinished(transaction.rollback);
      const count = async () =>
        Number(await transaction.find(counter, { by: ['id'], values: [['1']], columns: ['n'] }));
      const before = await count();
      await work(transaction);
      const reads = (await count()) - before;
      await transaction.rollback();
      return reads;
    }
    return { open, readsOf };
  }

  function writing(table, op, way, start, more) {
    const keyOf = (id) => (table.keyColumns.length > 1 ? { tenant: '1', id } : { id });
    return async (transaction) => {
      const batch = await batchOf(
        table,
        ids(start).map((id) => write(op, { ...keyOf(id), ...more })),
      );
      expect((await transaction.apply(table, batch, 'incremental', { way })).size).toBe(0);
    };
  }

  const finding = (table, by, columns) => async (transaction) => {
    const values = ids(0).map((id) => (by.length > 1 ? ['1', id] : [id]));
    expect((await transaction.find(table, { by, values, columns, locks: true })).flat()).toHaveLength(SOUGHT);
  };

  const shapes = {
    ...SHAPES,
    ...(type === 'postgres' && POSTGRES_SHAPES),
    ...((settings.type ?? type) === 'postgres' && PARTITIONED),
  };

  describe.each(Object.entries(STATISTICS[type]))('with statistics %s', (_name, filling) => {
    test.each(Object.entries(shapes))('rows are found by index in a table with %s', async (_shape, ddl) => {
      const { open, readsOf } = await given([ddl, ...filling]);
      const table = await open('t');
      const reads = {};
      for (const [at, op] of ['patch', 'mark', 'merge', 'delete'].entries()) {
        const more = op === 'delete' ? {} : { qty: '1' };
        reads[`${op} at once`] = await readsOf(writing(table, op, 'at-once', at, more));
        // MySQL deletes no row that refers to itself.
        const asReplica = type === 'mysql' && op === 'delete';
        reads[`${op} in turn`] = await readsOf(writing(table, op, undefined, at + 4, more), { asReplica });
      }
      for (const by of [table.keyColumns, ['up']])
        for (const columns of [[], ['qty']]) reads[`${columns} by ${by}`] = await readsOf(finding(table, by, columns));
      if (table.description.canDefer) {
        const rows = await batchOf(
          table,
          ids(0).map((id) => write('upsert', { id })),
        );
        reads.clashes = await readsOf((transaction) => transaction.findClashes(table, rows));
      }
      expect(Math.min(...Object.values(reads))).toBeGreaterThanOrEqual(SOUGHT);
      expect(Object.entries(reads).filter(([, count]) => count > MOST_READS_EACH * SOUGHT)).toEqual([]);
    });

    test('a foreign key that is on checks a deleted row by index', async () => {
      const { open, readsOf } = await given([
        `${SHAPES['a plain key']}; create table p (id int primary key)`,
        ...filling,
        `insert into p select id from t; insert into p select id + ${ROWS} from t; alter table t add foreign key (up) references p (id)`,
      ]);
      const reads = await readsOf(writing(await open('p'), 'delete', undefined, ROWS, {}), { asReplica: false });
      expect(reads).toBeLessThan(MOST_READS_EACH * SOUGHT);
    });

    test('without an index, the table is read for many values at a time', async () => {
      const { open, readsOf } = await given([`create table t (${COLUMNS}, primary key (tenant, slot))`, ...filling]);
      const reads = {};
      for (const key of [['id'], ['tenant', 'id']]) {
        const table = await open('t', { key });
        reads[`patch by ${key}`] = await readsOf(writing(table, 'patch', 'at-once', 0, { qty: '1' }));
        reads[`delete by ${key}`] = await readsOf(writing(table, 'delete', 'at-once', 1, {}));
        for (const columns of [[], ['qty']])
          reads[`${columns} by ${key}`] = await readsOf(finding(table, key, columns));
      }
      expect(Object.entries(reads).filter(([, count]) => count > MOST_PASSES * ROWS)).toEqual([]);
    });
  });
}
