import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Command } from 'commander';
import { NoAnswer } from '../../client/index.ts';
import { plural } from '../../lib/general/text.ts';
import { remote } from '../context.ts';
import { CliError, exitCodeOf } from '../exit.ts';
import { splitChanges } from '../split-changes.ts';
import { progressBar } from '../terminal.ts';

/** The failure of the piece that begins at this line, told by the file's lines. */
function placed(error: Error, line: number): string {
  if (error instanceof CliError) return error.message;
  if (!(error instanceof NoAnswer))
    return error.message.replace(/line (\d+)/, (_, within) => `line ${line + Number(within) - 1}`);
  const advice =
    error.outcome === 'unknown'
      ? `Some changes from line ${line} on may have been accepted. Send the file again from that line; a table without a key would get those rows twice.`
      : `Nothing from line ${line} on was accepted. Send the file again from that line.`;
  return `${error.reason} ${advice}`;
}

export function addSend(program: Command): void {
  const command = program
    .command('send <task> <file>')
    .description("send a file of changes in the task's format; - reads standard input");
  remote(command, async ({ client, show }, id = '', file = '') => {
    const size = file === '-' ? 0 : (await stat(file)).size;
    const bar = progressBar('bytes');
    const total = { accepted: 0, skipped: 0 };
    let [sent, line] = [0, 1];
    try {
      for await (const piece of splitChanges(file === '-' ? process.stdin : createReadStream(file))) {
        line = piece.line;
        const { accepted, skipped } = await client.task(id).send(piece.text);
        Object.assign(total, { accepted: total.accepted + accepted, skipped: total.skipped + skipped });
        sent += piece.bytes;
        bar.update(sent, size);
      }
    } catch (error) {
      const before =
        total.accepted > 0 ? ` The first ${plural(total.accepted, 'change')} of the file had been accepted.` : '';
      throw new CliError(placed(error as Error, line) + before, exitCodeOf(error as object));
    } finally {
      bar.stop();
    }
    show(total, () => `Accepted ${plural(total.accepted, 'change')}, skipped ${total.skipped}.`);
  });
}
