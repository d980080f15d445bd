// The right to write as a replica.
import type { TargetRights } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { type PostgresPool, type Queryable, select } from '../pool.ts';

export const AS_REPLICA = 'set local session_replication_role = replica';

export const isDenied = (error: unknown) => (error as DriverError).code === '42501';

/** Says that the right is lacking, and how to give it. */
export async function lackOfReplicaRole(db: Queryable): Promise<string> {
  const [[user, version] = []] = await select(
    db,
    "select quote_ident(current_user), current_setting('server_version_num')",
  );
  const grant =
    Number(version) >= 150_000
      ? `GRANT SET ON PARAMETER session_replication_role TO ${user};`
      : `ALTER ROLE ${user} SUPERUSER;`;
  return `The target user may not set session_replication_role. Run: ${grant} (on RDS: GRANT rds_superuser TO ${user};)`;
}

/** Managed services grant it in ways of their own, some for SET alone, so the very statement is tried. */
export function rights(pool: PostgresPool): Promise<TargetRights> {
  return pool.using(async (client) => {
    const isAllowed = await client.query(`begin;${AS_REPLICA}`).then(
      () => true,
      (error) => (isDenied(error) ? false : Promise.reject(error)),
    );
    await client.query('rollback');
    if (isAllowed) return {};
    const lacking = await lackOfReplicaRole(client);
    return { toSkipTriggers: lacking, toSwitchChecksOff: lacking };
  });
}

/** As an old source is, whose application has been locked out for a cut-over. */
export async function readOnlyProblems(db: Queryable): Promise<string[]> {
  const [[isReadOnly, user] = []] = await select(
    db,
    "select current_setting('transaction_read_only'), quote_ident(current_user)",
  );
  return isReadOnly === 'on'
    ? [
        `The target is read-only. To let Rowkeeper alone write, run: ALTER ROLE ${user} SET default_transaction_read_only = off;`,
      ]
    : [];
}
