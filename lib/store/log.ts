import { shorten } from '../general/text.ts';
import type { LogLevel } from '../model/definition/definition.ts';
import { LOG_LEVELS } from '../model/definition/definition.ts';
import type { LogLine } from '../model/state/effects.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, expiryAfter, sortable } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { readSettings } from './settings.ts';

const KEPT_DAYS = 14;

export interface LogItem extends Item, LogLine {
  at: number;
  table: string | null;
}

// Keeps the lines of one millisecond in order.
let serial = 0;

type Logging = TaskIdentity & { logLevel: LogLevel | null };

export async function writeTableLogs(
  services: Services,
  task: Logging,
  byTable: [table: string | null, lines: LogLine[]][],
): Promise<void> {
  const all = byTable.flatMap(([table, lines]) => lines.map((line) => ({ ...line, table })));
  if (all.length === 0) return;
  const threshold = LOG_LEVELS.indexOf(task.logLevel ?? (await readSettings(services)).logLevel);
  const at = services.clock.now();
  const put = all
    .filter(({ level }) => LOG_LEVELS.indexOf(level) <= threshold)
    .map(({ level, message, table }): LogItem => {
      services.log.write(level, message, { task: task.id, table });
      const sk = `${sortable(at)}-${sortable(++serial % 1e6, 6)}-${services.newId()}`;
      return {
        pk: collectionOf(task, 'logs'),
        sk,
        at,
        level,
        table,
        message: shorten(message, 2000),
        expiresAt: expiryAfter(at, KEPT_DAYS),
      };
    });
  await services.items.writeMany({ put });
}

export const writeLog = (services: Services, task: Logging, lines: LogLine[], table: string | null = null) =>
  writeTableLogs(services, task, [[table, lines]]);
