import type { CatalogueEntry } from '../../../../model/schema/catalogue.ts';
import type { Source } from '../../../../ports/source.ts';
import { asSourceFailure, failingAs } from '../../../sql/faults.ts';
import { describeMysql } from '../../catalog.ts';
import type { MysqlPool } from '../../pool.ts';
import { mysqlSource } from '../source.ts';
import {
  hiddenParentProblems,
  loggedTableProblems,
  obstacleOf,
  retentionNotices,
  serverProblems,
  unreadableAmong,
} from './checks.ts';
import { demandLog, dumpProblems, firstToken, openBinlog } from './log.ts';
import { readToken } from './place.ts';
import { describeServer } from './server.ts';
import { readSnapshot, snapshotSaw } from './snapshot.ts';

/** A MySQL source whose changes Rowkeeper reads itself. It makes nothing at the source, so there is nothing to release. */
export function binlogSource(pool: MysqlPool): Source {
  const plain = mysqlSource(pool, obstacleOf);
  const mayFail = failingAs(asSourceFailure, {
    ...plain,

    async inspect(tables) {
      const inspection = await plain.inspect(tables);
      return pool.repeating(async (client) => {
        const server = await describeServer(client);
        const described = await describeMysql(client, [...inspection.structures.keys()]);
        const unreadable = await unreadableAmong(client, [...described.values()]);
        const tableProblems = new Map(inspection.tableProblems);
        for (const { source, key, keyless } of tables) {
          const table = described.get(source);
          if (!table) continue;
          const isBag = keyless ?? (!key && table.primaryKey.length === 0);
          const problems = await loggedTableProblems(client, server, table, {
            isBag,
            isReadable: !unreadable.includes(table),
          });
          tableProblems.set(source, [...(tableProblems.get(source) ?? []), ...problems]);
        }
        return {
          ...inspection,
          tableProblems,
          problems: [
            ...(await serverProblems(client, server, [...described.values()])),
            ...(await hiddenParentProblems(client, [...described.values()])),
          ],
        };
      });
    },

    // The log tells of columns and partitions itself, in order with the rows.
    async catalogue(tables) {
      const seen = await plain.catalogue(tables);
      const entries = [...seen.tables].map(
        ([source, { primaryKey, keyProblem, obstacle }]) =>
          [source, { primaryKey, keyProblem, obstacle, columns: [] }] as [string, CatalogueEntry],
      );
      const notices = await pool.using(async (client) => retentionNotices(client, await describeServer(client)));
      return { tables: new Map(entries), notices: [...notices, ...seen.notices] };
    },

    async locate(tables, readTo) {
      const { moved = {} } = readTo === undefined ? {} : readToken(readTo);
      return new Map(tables.flatMap(({ id }) => (Object.hasOwn(moved, id) ? [[id, moved[id] ?? null]] : [])));
    },

    capture: () => firstToken(pool),
    ping: (resumeFrom) => (resumeFrom === undefined ? plain.ping() : demandLog(pool, resumeFrom)),
    logProblems: () => dumpProblems(pool),
    openLog: (start) => openBinlog(pool, start),
    readSnapshot: (table, onPage) => readSnapshot(pool, table, onPage),
  } satisfies Source);
  return { ...mayFail, snapshotSaw };
}
