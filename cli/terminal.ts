import { createInterface } from 'node:readline/promises';
import progress from 'cli-progress';
import Table from 'cli-table3';
import { RowkeeperError } from '../client/index.ts';
import { CliError, EXIT } from './exit.ts';

type Cell = string | number | null | undefined;

/** Row values and names must not be able to move the cursor or recolour the terminal. */
export const inert = (text: string) =>
  text.replace(/[^\P{Cc}\n]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

export const say = (text = '') => void process.stdout.write(`${inert(text)}\n`);

export const indented = (text: string) => text.replace(/^/gm, '    ');

/** No lines where there is nothing to list. */
export const bulleted = (title: string, items: string[] = []) =>
  items.length > 0 ? [title, ...items.map((item) => `  ${item}`)] : [];

export function formatTable(head: string[], rows: Cell[][]): string {
  const border =
    'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
  const table = new Table({
    chars: { ...Object.fromEntries(border.split(' ').map((name) => [name, ''])), middle: '  ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
    colAligns: head.map((_, at) => (typeof rows[0]?.[at] === 'number' ? 'right' : 'left')),
    head: head.map((name) => name.toUpperCase()),
  });
  const shown = (cell: Cell) =>
    typeof cell === 'number' ? cell.toLocaleString('en-US') : inert((cell ?? '').replaceAll('\n', ' '));
  for (const row of rows) table.push(row.map(shown));
  return table.toString().replace(/ +$/gm, '');
}

/** Draws only on a terminal, and on standard error, so that output can be piped. */
export function progressBar(unit: string) {
  const bar = new progress.SingleBar({
    format: `{bar} {percentage}% | {value}/{total} ${unit}`,
    clearOnComplete: true,
    stream: process.stderr,
  });
  bar.start(1, 0);
  return {
    update(done: number, total: number) {
      bar.setTotal(Math.max(total, done, 1));
      bar.update(done);
    },
    stop: () => bar.stop(),
  };
}

export async function askToGoOn(warning: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new CliError(`${warning} Nothing was done; add --yes to go ahead.`, EXIT.refused);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${inert(warning)} Go ahead? [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError('Nothing was done.', EXIT.refused);
}

/** The API says what would be lost, so the question is in its words. */
export async function confirming<T>(
  yes: boolean | undefined,
  call: (options: { confirm?: boolean }) => Promise<T>,
): Promise<T> {
  try {
    return await call({});
  } catch (error) {
    if (!(error instanceof RowkeeperError && error.needsConfirm)) throw error;
    await askToGoOn(error.question, yes);
    return call({ confirm: true });
  }
}
