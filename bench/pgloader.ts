// A first copy from MariaDB into an empty PostgreSQL database, until its indexes stand, beside pgloader.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import type { ScratchDatabase } from '../scripts/servers.ts';
import { until } from './following.ts';
import { type Rig, seconds } from './rig.ts';
import { scaled } from './sizes.ts';
import { type Measures, ratio } from './throughput.ts';

const [GUESTS, BOOKINGS] = [scaled(200_000), scaled(800_000)];
/** With the two primary keys. */
const INDEXES = 5;
const HOTEL = `
  create table guests (id int primary key, email varchar(64), name varchar(32), unique key by_email (email));
  create table bookings (id bigint primary key, guest int, price decimal(10,2), arrives date, wishes text, made datetime,
    key by_guest (guest), key by_arrival (arrives));
  insert into guests select seq, concat('guest', seq, '@example.com'), concat('Guest ', seq) from seq_1_to_${GUESTS};
  insert into bookings select seq, seq * 31 % ${GUESTS} + 1, seq % 9000 / 7, '2027-01-01' + interval seq % 700 day,
    repeat(md5(seq), 3), '2026-01-01' + interval seq second from seq_1_to_${BOOKINGS}`;
const DIGEST = `select count(*), sum(guest), sum(price), sum(length(wishes)), (select count(*) from guests) from bookings`;

async function pgloader(source: ScratchDatabase, target: ScratchDatabase): Promise<void> {
  const folder = mkdtempSync(path.join(tmpdir(), 'rowkeeper-bench-'));
  await promisify(execFile)('pgloader', ['--root-dir', folder, source.url, target.url]);
  rmSync(folder, { recursive: true });
  // It makes a schema of the database's name.
  await target.run(`set search_path = ${new URL(source.url).pathname.slice(1)}`);
}

async function rowkeeper(rig: Rig, source: ScratchDatabase, target: ScratchDatabase) {
  const task = await rig.task(target, {
    source: { type: 'mysql', url: source.url, changes: 'binlog' },
    tables: [{ source: 'guests' }, { source: 'bookings' }],
  });
  await task.start();
  await task.until('written', GUESTS + BOOKINGS, 100);
  return () => task.pause().then(() => task.delete({ confirm: true }));
}

export const PGLOADER: Measures = {
  async 'MariaDB to PostgreSQL, a first copy with indexes / pgloader'({ rig, postgres, mariadb }) {
    const source = await (await mariadb()).database(HOTEL);
    const timed = (copy: (target: ScratchDatabase) => Promise<(() => unknown) | undefined>) => async () => {
      const target = await postgres.database();
      let stop: (() => unknown) | undefined;
      const taken = await seconds(async () => {
        stop = await copy(target);
        const tables = "to_regclass('guests'), to_regclass('bookings')";
        await until(target, `select count(*) from pg_index where indisvalid and indrelid in (${tables})`, [
          `${INDEXES}`,
        ]);
      });
      assert.deepEqual(await target.rows(DIGEST), await source.rows(DIGEST));
      await stop?.();
      return taken;
    };
    return ratio(
      timed((target) => pgloader(source, target).then(() => undefined)),
      timed((target) => rowkeeper(rig, source, target)),
      GUESTS + BOOKINGS,
    );
  },
};
