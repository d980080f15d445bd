// Runs an alteration that may outlast the process that began it. An advisory lock on its table says that one is under way.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Alteration } from '../../../model/structure/alterations.ts';
import type { Dialect } from '../../../model/structure/structure.ts';
import type { Build } from '../../../ports/structure.ts';
import { type PostgresPool, select, setting } from '../pool.ts';
import { alter, inTransaction, make } from './alter.ts';
import { type Plan, planOf, type Site } from './build-plans.ts';
import { oidOf, type Session } from './present.ts';
import { readRelations } from './read/structure.ts';
import { printed, refusalOf, runUnattended } from './session.ts';
import { isLegacy } from './spell/clauses.ts';
import { spell } from './spell/statements.ts';

/** Up to this size a table is read in a moment, and may as well be locked for that. */
const SMALL_BYTES = 4 * 2 ** 20;
const POLL_MS = 250;

/** "Rowk", and the table's oid. */
const LOCK_CLASS = 0x526f776b;
const LOCK = `${LOCK_CLASS}, $1::oid::int`;

/** PGlite has one session for all its clients, so nothing can go on beside a build. */
const IS_QUICK = `
  select coalesce(sum(pg_relation_size(part)), 0) <= ${SMALL_BYTES} or version() ~* 'emscripten|wasm' from unnest($1::oid[]) part`;

/** A notice or a check of the connection would show the server that the client has left, and end the build. */
const UNATTENDED = setting(
  {
    statement_timeout: '0',
    lock_timeout: '0',
    transaction_timeout: '0',
    client_connection_check_interval: '0',
    client_min_messages: 'error',
  },
  'session',
);

const PROGRESS = `
  select p.relid, p.phase, coalesce(blocks_done::float / nullif(blocks_total, 0), tuples_done::float / nullif(tuples_total, 0), 0)
  from pg_stat_progress_create_index p join pg_locks l using (pid)
  where l.locktype = 'advisory' and l.classid = ${LOCK_CLASS} and l.objid = $1 and l.granted
    and p.datname = current_database() and p.phase is not null`;

/** Where each phase of a concurrent build roughly begins and ends. */
const PHASES: [RegExp, number, number][] = [
  [/^building index: loading/, 0.5, 0.7],
  [/^building index: sorting/, 0.4, 0.4],
  [/^building index/, 0, 0.4],
  [/before validation|validation: scanning index/, 0.7, 0.7],
  [/validation: sorting/, 0.8, 0.8],
  [/validation: scanning table/, 0.8, 0.99],
  [/old snapshots/, 0.99, 0.99],
];

async function running(pool: PostgresPool, { table, leaves, dialect }: Site): Promise<Build> {
  const [[relation, phase, part] = []] = isLegacy(dialect) ? [] : await select(pool, PROGRESS, [table.oid]);
  if (!phase) return { kind: 'running' };
  const [, from = 0, to = 0] = PHASES.find(([pattern]) => pattern.test(phase)) ?? [];
  const before = Math.max(
    0,
    leaves.findIndex(({ oid }) => oid === relation),
  );
  return { kind: 'running', share: (before + from + (to - from) * Math.min(1, Number(part))) / (leaves.length || 1) };
}

type Start = Build | { kind: 'busy'; site: Site } | { kind: 'planned'; site: Site; plan: Plan };

/** Makes it at once if that is quick. With a plan, the session holds the table's advisory lock. */
async function start(session: Session, alteration: Alteration, oid: string): Promise<Start> {
  const { client, dialect } = session;
  return inTransaction(session, alteration, async (): Promise<Start> => {
    const [[isFree] = []] = await select(client, `select pg_try_advisory_xact_lock(${LOCK})`, [oid]);
    const tree = await readRelations(client, [oid], isLegacy(dialect), false);
    const table = tree.find((one) => one.oid === oid) as Site['table'];
    const site = { ...session, table, leaves: tree.filter((one) => one !== table && one.holdsRows) };
    if (isFree !== 't') return { kind: 'busy', site };
    const [[isQuick] = []] = await select(client, IS_QUICK, [tree.map((one) => one.oid)]);
    const plan = isQuick === 't' ? undefined : await planOf(site, alteration);
    if (!plan) await make(session, [alteration]);
    if (!plan?.steps.length) return { kind: 'done' };
    await select(client, `select pg_advisory_lock(${LOCK})`, [oid]);
    return { kind: 'planned', site, plan };
  });
}

/** The server tells why only to the client that waits. */
const FAILED_UNSEEN =
  "It failed while Rowkeeper was not waiting for it. Rows may break it. The database's log says why.";

async function follow(site: Site, alteration: Alteration, plan: Plan): Promise<Build> {
  const { client, dialect } = site;
  const sql = spell(alteration, dialect).at(-1) ?? '';
  const attempt = (steps: string[]) =>
    runUnattended(client, steps).then(
      () => undefined,
      async (error) => {
        const refusal = refusalOf(error, sql);
        await client.query('rollback');
        return refusal;
      },
    );
  if (plan.hasFailed) {
    return (
      (await attempt(plan.undo)) ?? { kind: 'refused', sql: printed(sql), message: FAILED_UNSEEN, isLocked: false }
    );
  }
  const refusal = await attempt(plan.steps);
  if (!refusal) return { kind: 'done' };
  const left = await inTransaction(site, alteration, () => planOf(site, alteration));
  // What was finished before a lock's timeout is kept for the next call.
  if (left && 'undo' in left && (left.hasFailed || !refusal.isLocked)) await attempt(left.undo);
  return refusal;
}

async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const timer = new AbortController();
  return Promise.race([work, sleep(ms, undefined, { signal: timer.signal })]).finally(() => timer.abort());
}

/** However short the wait, the steps must have left this process before it hangs up. */
const SENDING_MS = 100;

export async function build(
  pool: PostgresPool,
  alteration: Alteration,
  dialect: Dialect,
  waitMs: number,
): Promise<Build> {
  const deadline = Date.now() + waitMs;
  for (;;) {
    const client = await pool.connect();
    const session = { client, dialect };
    // A plan leaves settings and a lock in its session, and may still be running there.
    let isReusable = false;
    let site: Site;
    try {
      const oid = 'table' in alteration && (await oidOf(session, alteration.table));
      const started = oid ? await start(session, alteration, oid) : await alter(session, [alteration]);
      isReusable = started.kind !== 'planned';
      if (started.kind !== 'planned' && started.kind !== 'busy') return started;
      site = started.site;
      if (started.kind === 'planned') {
        await client.query(UNATTENDED);
        const result = await within(
          Math.max(SENDING_MS, deadline - Date.now()),
          follow(site, alteration, started.plan),
        );
        if (result) return await client.query('select pg_advisory_unlock_all()').then(() => result);
      }
    } finally {
      client.release(!isReusable);
    }
    if (Date.now() + POLL_MS > deadline) return running(pool, site);
    await sleep(POLL_MS);
  }
}
