// What a table is told of a MySQL statement, whether that was read from the binary log or pushed.

import type { StatementEffect, TableName } from './mysql-statement.ts';
import type { SchemaNotice } from './structure.ts';
import { copiedTable } from './working-tables.ts';

const REASON = 'ALTER TABLE gave rows new values';

/** Of what happens within the table. Its name, its key and its columns' types are told by each feed in its own way. */
export function noticesOf(effect: StatementEffect): SchemaNotice[] {
  switch (effect.kind) {
    case 'columns':
      return [{ kind: 'alter', changes: effect.changes }];
    case 'values':
      return [{ kind: 'refresh', reason: REASON, columns: effect.filled, clauses: effect.clauses }];
    case 'unknown':
      // A refresh deletes nothing, and the clause may have changed keys or removed rows.
      return [
        { kind: 'refresh', reason: `${effect.by} may have given rows new values`, clauses: effect.clauses },
        { kind: 'suspect', reason: `${effect.by} may have changed rows at the source, and no change says which.` },
      ];
    case 'unlogged-rows':
      return [{ kind: 'drift', reason: `${effect.by} changed rows at the source, and no change says which.` }];
    case 'altered':
      return [{ kind: 'altered' }];
    default:
      return [];
  }
}

/** What the statement does to an online schema tool's copies, for the tables that they are copies of. */
export function noticesOfCopies(
  effects: StatementEffect[],
  told: (effect: StatementEffect) => SchemaNotice[],
): { table: TableName; notice: SchemaNotice }[] {
  return effects.flatMap((effect) => {
    if (effect.kind !== 'create' && effect.kind !== 'drop' && effect.kind !== 'altered') return [];
    const { schema, name: copy } = effect.table;
    const name = copiedTable(copy);
    if (name === undefined) return [];
    const own = effects.filter((one) => 'table' in one && one.table === effect.table);
    const event = effect.kind === 'altered' ? own.flatMap(told).filter(({ kind }) => kind !== 'altered') : effect.kind;
    return [{ table: { schema, name }, notice: { kind: 'copy', copy, event } as const }];
  });
}
