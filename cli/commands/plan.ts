import type { Command } from 'commander';
import type { StartPlan } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';
import { plural } from '../../lib/general/text.ts';
import { remote } from '../context.ts';
import { readTaskFile } from '../definition-file.ts';
import { EXIT } from '../exit.ts';
import { formatTable } from '../terminal.ts';

const MEANINGS: Record<StartPlan['tables'][number]['action'], string> = {
  create: 'create the target',
  empty: 'empty the target, then copy',
  copy: 'copy',
  follow: 'follow changes',
  skip: 'skip',
  refuse: 'refuse',
};

function planReport({ canStart, needsConfirm, problems, tables }: StartPlan): string {
  const rows = tables.map(({ source, target, action, keyless }) => [
    source,
    target,
    MEANINGS[action],
    keyless ? 'no key' : '',
  ]);
  const counts = [...groupBy(tables, ({ action }) => action)].map(([action, own]) => `${own.length} to ${action}`);
  const all = [...problems, ...tables.flatMap((table) => table.problems)];
  const verdict = canStart
    ? `A start would work${needsConfirm ? ', once you confirm that it empties tables or shares them with another task' : ''}.`
    : `A start would be refused, for ${plural(all.length, 'problem')}.`;
  return [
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
    .description('show what a start of this definition would create, empty, skip or refuse; change nothing')
    .option('--task <id>', 'the task\'s id (default: "id" in the file, or the file\'s name)');
  remote<{ task?: string }>(command, async ({ client, options, show }, file = '') => {
    const { id, definition } = await readTaskFile(file, options.task);
    const plan = await client.task(id).plan(definition);
    if (!plan.canStart) process.exitCode = EXIT.refused;
    show(plan, () => planReport(plan));
  });
}
