import type { Difference, Operation } from '../client/index.ts';
import { passagesOf } from '../client/remedies.ts';
import { plural } from '../lib/general/text.ts';
import { findings } from './verify-reports.ts';

type Result = NonNullable<Operation['result']>;

/** Only a statement's first line is indented, or a text in it with a line break would change. */
const entryOf = (problem: string) =>
  passagesOf(problem)
    .map(({ kind, text }, at) => `${kind === 'statement' ? '    ' : at === 0 ? '- ' : '  '}${text}`)
    .join('\n');

const section = (title: string, entries: string[] = []) =>
  entries.length > 0 ? [title, ...entries.map(entryOf)].join('\n') : '';

function comparison(result: Result, differences: Difference[]): string {
  const { rows, spared = 0 } = result;
  const recent = `${plural(spared, 'table')} had a recent verify, and ${spared === 1 ? 'was' : 'were'} not read again.`;
  // With no row read, "no differences" would claim more than is known.
  const compared = rows || differences.length > 0 ? findings(result, differences) : [];
  return [...compared, ...(spared > 0 ? [recent] : [])].join('\n');
}

export const wayBackLines = (reverseTask: string) => [
  `The way back is the task ${reverseTask}. It copies the target's changes to the old source.`,
  "To go back, stop the application's writes, and run:",
  `    rowkeeper cutover ${reverseTask} --finish`,
];

function verdict(id: string, { ready, finished, reverseTask, problems = [] }: Result): string[] {
  if (!ready)
    return [`Not ready: ${plural(problems.length, 'problem')}. Do not switch. Mend that, and run this command again.`];
  const switchNow = 'Ready: switch the application to the target now.';
  if (!finished)
    return [
      switchNow,
      `The task ${id} still copies what is written at the source. Its scheduled repairs are off until it is started again.`,
      'After the switch, end it with:',
      `    rowkeeper pause ${id} && rowkeeper delete ${id}`,
    ];
  return [
    switchNow,
    `The task ${id} is finished, and writes nothing ever again.`,
    ...(reverseTask ? wayBackLines(reverseTask) : []),
  ];
}

/** The verdict comes last, where a long list cannot push it off the screen. */
export const cutoverReport = (id: string, result: Result, differences: Difference[]) =>
  [
    comparison(result, differences),
    section('Problems:', result.problems),
    section('Warnings:', result.warnings),
    verdict(id, result).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
