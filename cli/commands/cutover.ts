import { type Command, InvalidArgumentError } from 'commander';
import { hoursIn } from '../../client/hours.ts';
import type { Operation, TaskClient } from '../../client/index.ts';
import { differencesOf, remote, succeeded } from '../context.ts';
import { cutoverReport } from '../cutover-report.ts';
import { stepPrinter } from '../cutover-steps.ts';
import { CliError, EXIT, exitCodeOf } from '../exit.ts';

interface Options {
  verifiedWithin?: number;
  finish?: boolean;
  reverse?: boolean;
}

function hours(text: string): number {
  const count = hoursIn(text);
  if (count === undefined)
    throw new InvalidArgumentError('Expected a time above 0, such as 24h, 90m or 2d. A bare number is hours.');
  return count;
}

/** A cut-over outlives the command, so someone who loses sight of it must not take it for stopped. */
async function follow(task: TaskClient, id: string, started: Operation, isSilent?: boolean): Promise<Operation> {
  const goesOn = `The cut-over goes on without this command. See how it ends with: rowkeeper status ${id}`;
  const printer = isSilent ? undefined : stepPrinter();
  function interrupt(): void {
    printer?.stop();
    process.stderr.write(`\n${goesOn}\n`);
    process.kill(process.pid, 'SIGINT');
  }
  process.once('SIGINT', interrupt);
  try {
    return await task.wait(started, printer?.update);
  } catch (error) {
    throw new CliError(`${(error as Error).message} ${goesOn}`, exitCodeOf(error as object));
  } finally {
    process.off('SIGINT', interrupt);
    printer?.stop();
  }
}

export function addCutover(program: Command): void {
  const command = program
    .command('cutover <task>')
    .description('make the target ready for the application to switch now; exit code 3 if it is not')
    .option(
      '--verified-within <time>',
      'do not read tables again that verified clean within, say, 24h, 90m or 2d',
      hours,
    )
    .option('--finish', 'if ready, end the task for good; this cannot be undone, and does not ask')
    .option('--reverse', 'as --finish, and start the way back: a task from the target to the old source');
  remote<Options>(command, async ({ client, options, show }, id = '') => {
    const task = client.task(id);
    const { verifiedWithin: verifiedWithinHours, finish, reverse, json } = options;
    const started = await task.cutover({ verifiedWithinHours, finish, reverse });
    const operation = succeeded(await follow(task, id, started, json));
    const result = operation.result ?? {};
    if (!result.ready) process.exitCode = EXIT.needsAttention;
    const differences = await differencesOf(task, operation, json);
    show({ ...operation, differences }, () => `\n${cutoverReport(id, result, differences)}`);
  });
}
