import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { allItems, everyItem, type LogFilter, type LogLine, type Task, type TaskClient } from '../../client/index.ts';
import { referrersOf } from '../../client/resync.ts';
import { listed, plural } from '../../lib/general/text.ts';
import { finish, remote, repeated, wholeNumber } from '../context.ts';
import { readTaskFile } from '../definition-file.ts';
import { CliError, EXIT } from '../exit.ts';
import { statusOf, tablesReport, taskNotes, tasksReport } from '../reports.ts';
import { askToGoOn, confirming, inert } from '../terminal.ts';

const OPERATIONS_SEARCHED = 20;
const FOLLOW_MS = 1000;
/** Lines from several functions can be stored a little out of order. */
const LATE_MS = 10_000;

const needsAttention = ({ status, abortedTables }: Task) => status === 'aborted' || abortedTables > 0;

function tablesText({ tableCount, pendingPatterns }: Task): string {
  const counted = plural(tableCount, 'table');
  if (pendingPatterns.length === 0) return counted;
  return `${tableCount > 0 ? `${counted} and those` : 'the tables'} that meet ${listed(pendingPatterns)} at its start`;
}

function addApply(program: Command): void {
  const command = program
    .command('apply <file>')
    // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the syntax that the file uses
    .description('define or change a task from YAML or JSON; ${NAME} is taken from the environment')
    .option('--task <id>', 'the task\'s id (default: "id" in the file, or the file\'s name)')
    .option('--start', 'also start it');
  remote<{ task?: string; start?: boolean }>(command, async ({ client, options, show }, file = '') => {
    const { id, definition } = await readTaskFile(file, options.task);
    const api = client.task(id);
    let task = await confirming(options.yes, (confirm) => api.put(definition, confirm));
    if (options.start) task = await confirming(options.yes, api.start);
    show(task, () => `The task ${task.id} is ${statusOf(task)}, with ${tablesText(task)}.`);
  });
}

function addLogs(program: Command): void {
  const command = program
    .command('logs <task>')
    .description("print a task's log")
    .option('-n, --lines <count>', 'how many of the latest lines', wholeNumber, 50)
    .option('--level <level>', 'only this level and graver ones: ERROR, WARN or INFO')
    .option('--table <source>', 'only this table')
    .option('-f, --follow', 'keep printing new lines');
  remote<{ lines: number; follow?: boolean } & LogFilter>(command, async ({ client, options, show }, id = '') => {
    const { level, table } = options;
    let printed: LogLine[] = [];
    let floor = '';
    for (let isFirst = true; isFirst || options.follow; isFirst = false) {
      if (!isFirst) await sleep(FOLLOW_MS);
      const since = Date.parse(printed[0]?.at ?? '') - LATE_MS;
      const latest: LogLine[] = [];
      for await (const line of everyItem((page) => client.task(id).logs({ ...page, limit: 100, level, table }))) {
        if (isFirst && latest.length === options.lines) floor = line.id;
        if (line.id <= floor || Date.parse(line.at) < since) break;
        latest.push(line);
      }
      const known = new Set(printed.map((line) => line.id));
      for (const line of latest.filter((one) => !known.has(one.id)).reverse()) {
        show(line, () =>
          [line.at, line.level.padEnd(5), line.table && `${line.table}:`, line.message].filter(Boolean).join(' '),
        );
      }
      printed = latest;
    }
  });
}

interface ResyncOptions {
  table?: string[];
  withReferrers?: boolean;
  yes?: boolean;
}

/** A person is asked about the whole set. `--yes` alone never empties a table that was not named. */
async function tablesToResync(api: TaskClient, { table: named, withReferrers, yes }: ResyncOptions) {
  if (!named) return undefined;
  const referrers = await referrersOf(api, named);
  if (referrers.length > 0 && !withReferrers) {
    const reason = `Rows of ${listed(referrers, referrers.length)} refer to ${listed(named)}, so they must be resynced too.`;
    if (yes || !process.stdin.isTTY)
      throw new CliError(`${reason} Nothing was done; add --with-referrers to take them.`, EXIT.refused);
    process.stderr.write(`${inert(reason)}\n`);
  }
  return [...named, ...referrers];
}

export function addTaskCommands(program: Command): void {
  addApply(program);
  addLogs(program);

  const status = program
    .command('status [task]')
    .description("show the tasks, or those of one task's tables that need attention")
    .option('--all', "list all the task's tables");
  remote<{ all?: boolean }>(status, async ({ client, options, show }, id) => {
    const tasks = id ? [await client.task(id).get()] : await allItems(client.tasks);
    if (tasks.some(needsAttention)) process.exitCode = EXIT.needsAttention;
    if (!id)
      return show(tasks, () =>
        tasks.length > 0 ? tasksReport(tasks) : 'No tasks. Define one with: rowkeeper apply FILE',
      );
    const [task] = tasks as [Task];
    const tables = await allItems(client.task(id).tables);
    const { items: operations } = await client.task(id).operations({ limit: OPERATIONS_SEARCHED });
    const notes = taskNotes(
      task,
      operations.find(({ action }) => action === 'cutover'),
    ).join('\n');
    show({ ...task, tables }, () =>
      [tasksReport(tasks), tablesReport(tables, options.all), notes].filter(Boolean).join('\n\n'),
    );
  });

  for (const verb of ['start', 'pause'] as const) {
    const command = program
      .command(`${verb} <task>`)
      .description(`${verb} a task, or one of its tables`)
      .option('--table <source>', 'only this table');
    remote<{ table?: string }>(command, async ({ client, options, show }, id = '') => {
      const api = client.task(id);
      if (options.table)
        return show(await api.table(options.table)[verb](), () => `Asked ${options.table} to ${verb}.`);
      const task = await confirming(options.yes, api[verb]);
      show(task, () => `The task ${id} is ${statusOf(task)}.`);
    });
  }

  remote(
    program.command('delete <task>').description('delete a task that is not running, and all that it keeps'),
    async ({ client, options, show }, id = '') => {
      const api = client.task(id);
      const { status, counters } = await api.get();
      const isActive = status === 'running' || status === 'retrying';
      // Where rows would be lost, the API asks in its own words.
      if (!isActive && counters.dirty + counters.held === 0)
        await askToGoOn(`This deletes the task ${id}, with its history. The target keeps its rows.`, options.yes);
      show(await confirming(options.yes, api.delete), () => `Deleted the task ${id}.`);
    },
  );

  const resync = program
    .command('resync <task>')
    .description('empty tables and copy them again')
    .option('--table <source>', 'only this table; repeatable', repeated)
    .option('--with-referrers', 'also the tables whose rows refer to those');
  remote<ResyncOptions>(resync, async ({ client, options, show }, id = '') => {
    const api = client.task(id);
    const tables = await tablesToResync(api, options);
    const started = await confirming(options.yes, (confirm) => api.resync({ tables, ...confirm }));
    if ((await api.get()).status !== 'running')
      return show(started, () => 'The resync is recorded, and runs when the task is started.');
    const operation = await finish(api, started);
    const { written = 0, stillDirty = 0 } = operation.result ?? {};
    if (stillDirty > 0) process.exitCode = EXIT.needsAttention;
    const rejected = stillDirty > 0 ? ` The target rejected ${plural(stillDirty, 'more row')}, now dirty.` : '';
    show(operation, () => `Copied ${plural(written, 'row')}.${rejected}`);
  });

  remote(
    program.command('skip <task> <table>').description('give up the held change that a table aborted on'),
    async ({ client, options, show }, id = '', table = '') => {
      const operation = await finish(client.task(id), await confirming(options.yes, client.task(id).table(table).skip));
      show(operation, () => `Skipped ${plural(operation.progress.done, 'change')}.`);
    },
  );
}
