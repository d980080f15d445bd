import type { Command } from 'commander';
import { plural } from '../../lib/general/text.ts';
import { differencesIn } from '../../lib/model/state/verification.ts';
import { differencesOf, finish, remote, repeated, wholeNumber } from '../context.ts';
import { EXIT } from '../exit.ts';
import { confirming } from '../terminal.ts';
import { verifyReport } from '../verify-reports.ts';

function addVerify(program: Command): void {
  const command = program
    .command('verify <task>')
    .description('compare the target with the source; exit code 3 if a difference is left')
    .option('--table <source>', 'only this table; repeatable', repeated)
    .option('--repair', "write the source's rows over those that differ, and delete the extra ones");
  remote<{ table?: string[]; repair?: boolean }>(command, async ({ client, options, show }, id = '') => {
    const task = client.task(id);
    const { table: tables, repair } = options;
    const started = await confirming(options.yes, (confirm) => task.verify({ tables, repair, ...confirm }));
    const operation = await finish(task, started);
    const result = operation.result ?? {};
    const differs = Boolean(result.problems?.length) || (!repair && differencesIn(result) > 0);
    // The target lacks what a dirty row holds.
    if (differs || result.dirty) process.exitCode = EXIT.needsAttention;
    const differences = await differencesOf(task, operation, options.json);
    show({ ...operation, differences }, () => verifyReport(result, differences, { repair }));
  });
}

function addWait(program: Command): void {
  const command = program
    .command('wait <task>')
    .alias('catch-up')
    .description('wait until every change made so far is written or dirty')
    .option('--timeout <seconds>', 'give up after this long, with exit code 1', wholeNumber);
  remote<{ timeout?: number }>(command, async ({ client, options, show }, id = '') => {
    const task = client.task(id);
    const operation = await finish(task, await task.catchUp(), { unit: 'tables', timeoutSeconds: options.timeout });
    const { dirty } = (await task.get()).counters;
    show(operation, () => `The task ${id} has caught up${dirty > 0 ? `, but for ${plural(dirty, 'dirty row')}` : ''}.`);
  });
}

export function addVerifyCommands(program: Command): void {
  for (const add of [addVerify, addWait]) add(program);
}
