import { getOrMake, once } from '../general/collections.ts';
import { CONNECTION_FIELDS } from '../model/definition/definition.ts';
import { WRITER_LOCK_SECONDS } from '../model/state/stepping-aside.ts';
import type { DatabaseDefinition } from '../ports/audit.ts';
import type { Blobs } from '../ports/aws.ts';
import type { Services } from '../ports/services.ts';
import type { MysqlPool } from './mysql/pool.ts';
import type { PostgresPool } from './postgres/pool.ts';
import type { Connection, Logins } from './sql/address.ts';
import { SIDES } from './sql/audit.ts';
import type { Role } from './sql/pool.ts';

/** Each driver is imported when a task first needs it, and once, since under a loader each import is a round trip. */
const load = {
  postgresPool: once(() => import('./postgres/pool.ts')),
  mysqlPool: once(() => import('./mysql/pool.ts')),
  hiveTarget: once(() => import('./hive/target.ts')),
  mysqlTarget: once(() => import('./mysql/target/target.ts')),
  postgresTarget: once(() => import('./postgres/target/target.ts')),
  mysqlSource: once(() => import('./mysql/source/source.ts')),
  binlogSource: once(() => import('./mysql/source/binlog/source.ts')),
  postgresSource: once(() => import('./postgres/source/source.ts')),
  mysqlAudit: once(() => import('./mysql/audit/audit.ts')),
  postgresAudit: once(() => import('./postgres/audit/audit.ts')),
  mysqlStructure: once(() => import('./mysql/structure/editor.ts')),
  postgresStructure: once(() => import('./postgres/structure/editor.ts')),
};

/** Pools are shared by everything with the same address. */
export function connectors(
  logins: Logins,
  bucket: (name: string) => Blobs,
  poolSize?: number,
): Pick<Services, 'target' | 'source' | 'audit' | 'sourceStructure' | 'targetStructure'> & { close(): Promise<void> } {
  const pools = new Map<string, PostgresPool | MysqlPool>();
  let isClosed = false;

  function poolOf<Pool extends PostgresPool | MysqlPool>(
    Engine: new (connection: Connection, logins: Logins, role: Role, lockWaitSeconds: number, size?: number) => Pool,
    role: Role,
    connection: Connection,
    purpose: string,
    lockWaitSeconds = WRITER_LOCK_SECONDS.alone,
  ): Pool {
    if (isClosed) throw new Error('The connectors are closed');
    const fields = Object.entries(connection).filter(
      ([name]) => name === 'changes' || CONNECTION_FIELDS.includes(name),
    );
    const key = JSON.stringify([Engine.name, role, purpose, lockWaitSeconds, fields.sort()]);
    return getOrMake(pools, key, () => new Engine(connection, logins, role, lockWaitSeconds, poolSize)) as Pool;
  }

  const postgres = async (role: Role, connection: Connection, purpose = 'main', lockWaitSeconds?: number) =>
    poolOf((await load.postgresPool()).PostgresPool, role, connection, purpose, lockWaitSeconds);
  const mysql = async (role: Role, connection: Connection, purpose = 'main', lockWaitSeconds?: number) =>
    poolOf((await load.mysqlPool()).MysqlPool, role, connection, purpose, lockWaitSeconds);

  /** An index's build keeps its connection for long, so it has a pool of its own. */
  async function structure(role: Role, definition: DatabaseDefinition) {
    if (definition.type === 'mysql')
      return (await load.mysqlStructure()).mysqlStructure(await mysql(role, definition, 'structure'), SIDES[role]);
    const { postgresStructure } = await load.postgresStructure();
    return postgresStructure(await postgres(role, definition, 'structure'), SIDES[role], {
      legacy: definition.type === 'gaussdb',
    });
  }

  return {
    sourceStructure: (definition) => structure('source', definition),
    targetStructure: (definition) => structure('target', definition),

    async target(definition, lockWaitSeconds) {
      if (definition.type === 'hive') return (await load.hiveTarget()).hiveTarget(definition.url, bucket);
      if (definition.type === 'mysql') {
        return (await load.mysqlTarget()).mysqlTarget(
          await mysql('target', definition, 'main', lockWaitSeconds),
          await mysql('target', definition, 'aside', lockWaitSeconds),
        );
      }
      const { postgresTarget } = await load.postgresTarget();
      return postgresTarget(
        await postgres('target', definition, 'main', lockWaitSeconds),
        await postgres('target', definition, 'aside', lockWaitSeconds),
        definition,
      );
    },

    async source(definition, incarnation) {
      if (definition.type === 'mysql') {
        const pool = await mysql('source', definition);
        if (definition.changes === 'push') return (await load.mysqlSource()).mysqlSource(pool);
        return (await load.binlogSource()).binlogSource(pool);
      }
      const { postgresSource } = await load.postgresSource();
      return postgresSource(
        await postgres('source', definition),
        definition.changes === 'logical' ? incarnation : undefined,
        definition.publication,
      );
    },

    async audit(definition, role) {
      if (definition.type === 'mysql')
        return (await load.mysqlAudit()).mysqlAudit(await mysql(role, definition), SIDES[role]);
      const { postgresAudit } = await load.postgresAudit();
      return postgresAudit(await postgres(role, definition), SIDES[role], { legacy: definition.type === 'gaussdb' });
    },

    async close() {
      isClosed = true;
      await Promise.allSettled([...pools.values()].map((pool) => pool.close()));
    },
  };
}
