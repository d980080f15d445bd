import type { Command } from 'commander';
import type { StartPlan } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';
import { plural } from '../../lib/general/text.ts';
import { remote } from '../context.ts';
import { readTaskFile } from '../definition-file.ts';
import { EXIT } from '../exit.ts';
import { formatTable, indented } from '../terminal.ts';

const MEANINGS: Record<StartPlan['tables'][number]['action'], string> = {
  create: 'create the target',
  empty: 'empty the target, then copy',
  copy: 'copy',
  follow: 'follow changes',
  skip: 'skip',
  refuse: 'refuse',
};

/** The columns that have a rule, and the statements. */
function detailsOf({ source, columns, sql, truncated }: StartPlan['tables'][number]): string {
  const ruled = columns
    .filter(({ rules }) => rules.length > 0)
    .map(({ name, target, type, rules }) => [name, target, type, rules.join(', ')]);
  const lines = [
    ...(ruled.length > 0 ? [formatTable(['column', 'at the target', 'type', 'rules'], ruled)] : []),
    ...sql,
    ...(truncated ? ['The plan is too large to show this table in full.'] : []),
  ];
  return lines.length > 0 ? `${source}:\n${indented(lines.join('\n'))}` : '';
}

function planReport({ canStart, needsConfirm, problems, tables }: StartPlan): string {
  const rows = tables.map(({ source, target, action, keyless }) => [
    source,
    target,
    MEANINGS[action],
    keyless ? 'no key' : '',
  ]);
  const counts = [...groupBy(tables, ({ action }) => action)].map(([action, own]) => `${own.length} to ${action}`);
  const all = [...problems, ...tables.flatMap((table) => table.problems)];
  // The members of a group have one table, and so the same statements.
  const creators = groupBy(tables, ({ target }) => target);
  const verdict = canStart
    ? `A start would work${needsConfirm ? ', once you confirm that it empties tables or shares them with another task' : ''}.`
    : `A start would be refused, for ${plural(all.length, 'problem')}.`;
  return [
    ...tables.map((table) => detailsOf({ ...table, sql: creators.get(table.target)?.[0] === table ? table.sql : [] })),
    rows.length > 0 && formatTable(['source', 'target', 'a start would', ''], rows),
    all.map((problem) => `- ${problem}`).join('\n'),
    `${plural(tables.length, 'table')}${counts.length > 0 ? `: ${counts.join(', ')}` : ''}. ${verdict} Nothing was changed.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function addPlan(program: Command): void {
  const command = program
    .command('plan <file>')
    .description(
      'show what a start of this definition would create, empty, skip or refuse, with its statements; change nothing',
    )
    .option('--task <id>', 'the task\'s id (default: "id" in the file, or the file\'s name)');
  remote<{ task?: string }>(command, async ({ client, options, show }, file = '') => {
    const { id, definition } = await readTaskFile(file, options.task);
    const plan = await client.task(id).plan(definition);
    if (!plan.canStart) process.exitCode = EXIT.refused;
    show(plan, () => planReport(plan));
  });
}
