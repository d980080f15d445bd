// What a task needs of a target table that exists.

import type { Definition } from '../../model/definition/definition.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { shared } from '../../model/shared-problems.ts';
import { matchColumn } from '../../model/values/column.ts';

export function checkColumns(definition: Definition, table: PlannedTable, target: TableDescription): TableProblem[] {
  const problems: TableProblem[] = [];
  const demand = (setting: string, name: string | null, type: string, kinds?: string[]) => {
    const column = name === null ? undefined : matchColumn(target.columns, name);
    if (name === null || (column && (!kinds || kinds.includes(column.type.kind)))) return;
    problems.push(
      shared({ name: target.name }, ({ named, sql, say }) => {
        const adding = sql.map((one) => `ALTER TABLE ${one} ADD COLUMN ${name} ${type};`).join(' ');
        const subject = say(`The target table ${named} needs`, `At the target, ${named} need`);
        return `${subject} the ${type} column "${name}" for ${setting}. ${column ? `Make it a ${type}.` : `Run: ${adding}`}`;
      }),
    );
  };
  demand('softDeleteColumn', definition.softDeleteColumn, 'boolean', ['boolean', 'integer', 'bit']);
  demand('syncTimeColumn', definition.syncTimeColumn, 'timestamp', ['timestamp', 'timestamptz', 'text']);
  demand('groupColumn', table.grouped ? definition.groupColumn : null, 'varchar(255)');
  const group = table.grouped && matchColumn(target.columns, definition.groupColumn);
  if (group && !table.key && !isBag(table) && !target.primaryKey.includes(group.name)) {
    problems.push(`Several tables share ${target.name}, so "${group.name}" must be part of its primary key.`);
  }
  return problems;
}
