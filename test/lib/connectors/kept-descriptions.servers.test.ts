import { describe, expect, onTestFinished, test } from 'vitest';
import { describePostgres } from '../../../lib/connectors/postgres/catalog.ts';
import { PostgresPool } from '../../../lib/connectors/postgres/pool.ts';
import { POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';

const DDL = `create schema other; create type mood as enum ('sad'); create domain short as varchar(3);
  create function positive(int) returns boolean language sql immutable as 'select $1 > 0';
  create function noted() returns trigger language plpgsql as 'begin return new; end';
  create table parent (id int primary key, code int unique); create table child (id int primary key, t int default 1);
  create table parents (id int not null, code int) partition by range (id);
  create table t (id int primary key, p int, m mood, s short, n int)`;

/** Each changes what is said of `t`, and builds on those before it. */
const STATEMENTS = [
  'alter table t add v text',
  'alter table t rename v to w',
  'alter table t alter w type varchar(5)',
  'alter table t alter w set not null',
  'alter table t drop w',
  'create sequence numbers; alter table t alter n set default nextval($$numbers$$)',
  'alter table t alter n set default 1',
  "alter type mood add value 'glad'",
  "alter type mood rename value 'sad' to 'blue'",
  'alter type mood rename to temper',
  'alter type temper set schema other',
  'alter schema other rename to another',
  'alter table t add constraint sane check (positive(n))',
  'alter function positive rename to above_zero',
  'alter table t rename constraint sane to sound',
  'create unique index one_n on t (n)',
  'alter index one_n rename to single_n',
  'drop index single_n',
  'alter table t add unique (n) deferrable',
  'create trigger noting before insert on t for each row execute function noted()',
  'alter function noted rename to seen',
  'alter table t enable always trigger noting',
  'alter table t disable trigger noting',
  'alter table t add constraint up foreign key (p) references parent (code)',
  'alter table parent rename code to number',
  'alter table parent rename to mother',
  'alter table t alter constraint up deferrable',
  'alter table child add constraint down foreign key (t) references t on delete set default',
  'alter table child alter t set default 2',
  'alter table child rename constraint down to below',
  'alter table child alter t type bigint',
  'alter table parents rename code to number; alter table parents attach partition mother default',
  'alter table parents detach partition mother',
  'drop table child',
  'alter table t enable row level security',
  'create rule nothing as on update to t do instead nothing',
  'alter table t rename to old; create table t (id int primary key)',
];

describe.each(POSTGRES_SERVERS)('%s', (_, start) => {
  const databaseWith = databasesOn(start);

  async function describing() {
    const database = await databaseWith(DDL);
    const pool = new PostgresPool(database, {}, 'target');
    onTestFinished(() => pool.close());
    const read = async (options) => (await describePostgres(pool, ['t'], options)).get('t');
    return { database, kept: () => read({ pool }), fresh: () => read({}) };
  }

  test('a kept description follows every change of the catalog', async () => {
    const { database, kept, fresh } = await describing();
    for (const statement of STATEMENTS) {
      const before = await kept();
      await database.run(statement);
      const after = await fresh();
      expect(after, statement).not.toEqual(before);
      expect(await kept(), statement).toEqual(after);
    }
  });

  test('rows and temporary tables leave it as it is', async () => {
    const { database, kept } = await describing();
    const before = await kept();
    await database.run('insert into t (id) values (1); create temporary table staging (c0 text)');
    expect(await kept()).toBe(before);
  });
});
