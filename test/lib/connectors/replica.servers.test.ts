import { describe, expect, test } from 'vitest';
import { MYSQL_SERVERS, POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { batchOf, connectTarget, write } from './contract.ts';
import { asLogin, locksContract, nameOf, PASSWORD } from './locks-contract.ts';
import { postgresReplicaContract } from './postgres-replica-contract.ts';
import { FAMILY, REPLICA, replicaContract } from './replica-contract.ts';

describe.each(POSTGRES_SERVERS)('%s', (_server, start) => {
  const database = databasesOn(start);

  describe.each([{ mode: 'upsert' }, { mode: 'copy' }, { type: 'gaussdb', mode: 'load' }])('%o', (settings) =>
    replicaContract(database, settings),
  );
  postgresReplicaContract(database);
  locksContract(database);

  test('a login is told the statement that lets it write as a replica, also once that right is taken back', async () => {
    const db = await database(`create user "Odd One" password '${PASSWORD}'`);
    const { target } = await connectTarget(asLogin(db, 'Odd One'));
    const grant = 'GRANT SET ON PARAMETER session_replication_role TO "Odd One";';
    const naming = expect.stringContaining(grant);
    expect(await target.rights()).toEqual({ toSwitchChecksOff: naming, toSkipTriggers: naming });
    await db.run(grant);
    expect(await target.rights()).toEqual({});
    await (await target.begin(REPLICA)).commit();
    await db.run('revoke set on parameter session_replication_role from "Odd One"');
    await expect(target.begin(REPLICA)).rejects.toMatchObject({ kind: 'unavailable', message: naming });
    await (await target.begin({ asReplica: false })).commit();
  });

  test('a replica copies rows that refer to later ones, but none that a deferrable constraint would have to judge', async () => {
    const db = await database(`create table t (id int primary key, up int references t);
      create table deferring (id int primary key, up int unique deferrable)`);
    const { open, inTransaction } = await connectTarget(db);
    const copy = async (name) => {
      const table = await open(name);
      const rows = { data: Buffer.from('1\t2\n3\t2\n'), types: table.description.columns.map(({ type }) => type) };
      return inTransaction((transaction) => transaction.copyNew(table, ['id', 'up'], rows), REPLICA);
    };
    expect([await copy('t'), await copy('deferring')]).toEqual([true, false]);
    expect(await db.rows('select id from t union all select id from deferring')).toEqual(['1', '3']);
  });

  test('emptying as a replica waits for a child that is on its way', async () => {
    const db = await database(`${FAMILY}; delete from c`);
    const { target, open, inTransaction } = await connectTarget(db);
    const [p, c, other] = [await open('p'), await open('c'), await target.begin({ asReplica: false })];
    await other.apply(c, await batchOf(c, [write('upsert', { id: '5', p: '1' })]), 'incremental');
    const emptying = inTransaction((transaction) => transaction.empty([p]), REPLICA).catch((failure) => failure);
    await expect.poll(() => db.rows('select count(*) from pg_locks where not granted')).toEqual(['1']);
    await other.commit();
    expect(await emptying).toMatchObject({ kind: 'blocked' });
  });
});

describe.each(MYSQL_SERVERS)('%s', (_server, start) => {
  const database = databasesOn(start);

  replicaContract(database);
  locksContract(database);

  test('a key from another schema is described at its parent', async () => {
    const db = await database('create table p (id int primary key)');
    await db.run(
      `create database elsewhere; create table elsewhere.c (p int, foreign key (p) references ${nameOf(db)}.p (id))`,
    );
    const { foreignKeys } = (await (await connectTarget(db)).open('p')).description;
    expect(foreignKeys).toMatchObject([{ child: 'elsewhere.c', columns: ['p'] }]);
  });
});
