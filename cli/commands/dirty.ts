import { createWriteStream } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import {
  allItems,
  type DirtyCause,
  type DirtyQuery,
  type DirtyRow,
  type ExportFormat,
  type Selection,
  type TaskClient,
} from '../../client/index.ts';
import { sum } from '../../lib/general/collections.ts';
import { mapAll } from '../../lib/general/concurrency.ts';
import { plural, shorten } from '../../lib/general/text.ts';
import { DIRTY_CAUSES } from '../../lib/model/values/rejection.ts';
import { finish, firstItems, remote, repeated, wholeNumber } from '../context.ts';
import { readCorrections } from '../corrections.ts';
import { CliError, EXIT } from '../exit.ts';
import { summaryReport } from '../reports.ts';
import { askToGoOn, confirming, formatTable } from '../terminal.ts';

const FORMATS = ['csv', 'xlsx', 'ndjson'];

interface SelectionOptions {
  table?: string[];
  id?: string[];
  cause?: DirtyCause;
  column?: string;
  all?: true;
}

const filtering = (command: Command) =>
  command
    .option('--table <source>', 'only this table; repeatable', repeated)
    .addOption(new Option('--cause <cause>', 'only this cause').choices(DIRTY_CAUSES))
    .option('--column <name>', 'only this column');

const selecting = (command: Command) =>
  filtering(command).option('--id <id>', 'only this row; repeatable', repeated).option('--all', 'the whole task');

function selectionOf({ table: tables, id: ids, cause, column, all }: SelectionOptions): Selection {
  if (!(tables ?? ids ?? cause ?? column ?? all))
    throw new CliError('Choose rows with --table, --cause, --column or --id, or take --all.');
  return { tables, ids, cause, column, all };
}

/** How many rows the selection takes now, and the `asOf` that holds it to those. */
async function look(task: TaskClient, { tables, ids, cause, column }: Selection) {
  if (ids) {
    // One that is gone keeps nothing waiting, and the ignore says what became of it.
    const rows = await mapAll(ids, (id) => task.dirtyRow(id).catch(() => undefined), 4);
    return { count: ids.length, waiting: sum(rows.map((row) => row?.waiting ?? 0)) };
  }
  const { asOf } = await task.summary({ limit: 1 });
  const all = await allItems(task.summary);
  const matching = all.filter(
    (one) =>
      (tables?.includes(one.table) ?? true) &&
      (cause ?? one.cause) === one.cause &&
      (column ?? one.column) === one.column,
  );
  const waiting = matching.length < all.length ? sum(matching.map(({ waiting = 0 }) => waiting)) : 0;
  return { count: sum(matching.map(({ count }) => count)), waiting, asOf };
}

function valuesOf(assignments: string[] = [], nulls: string[] = []): Record<string, string | null> | undefined {
  const pairs = assignments.map((assignment) => {
    const [, name, value] = assignment.match(/^([^=]+)=(.*)$/s) ?? [];
    if (name === undefined) throw new CliError(`--set takes COLUMN=VALUE, not "${assignment}".`);
    return [name, value];
  });
  return pairs.length + nulls.length > 0
    ? Object.fromEntries([...pairs, ...nulls.map((name) => [name, null])])
    : undefined;
}

function addList(dirty: Command): void {
  const command = filtering(dirty.command('list <task>').description('list dirty rows'))
    .option('--key <value>', 'only this key: one value, or a JSON array of several')
    .addOption(new Option('--order <order>', 'sort them').choices(['key', 'newest', 'oldest']))
    .option('--limit <count>', 'at most this many', wholeNumber, 100);
  type Options = SelectionOptions & Pick<DirtyQuery, 'key' | 'order'> & { limit: number };
  remote<Options>(command, async ({ client, options, show }, id = '') => {
    const { cause, column, key, order, limit } = options;
    const rows: DirtyRow[] = [];
    for (const table of options.table ?? [undefined]) {
      const filter = { table, cause, column, key, order };
      rows.push(...(await firstItems((page) => client.task(id).dirty({ ...page, ...filter }), limit + 1)));
    }
    const shown = rows.slice(0, limit);
    const cells = (row: DirtyRow) => [
      row.table,
      shorten(Object.values(row.key ?? {}).join(), 200),
      row.cause,
      row.column,
      row.id,
      row.waitsFor?.id
        ? `Waits for ${row.waitsFor.table} ${shorten(Object.values(row.waitsFor.key).join(), 200)}`
        : row.message,
    ];
    const more = rows.length > limit ? '\nThere are more. Raise --limit, or export them.' : '';
    show(shown, () =>
      shown.length > 0
        ? formatTable(['table', 'key', 'cause', 'column', 'id', 'message'], shown.map(cells)) + more
        : 'No dirty rows.',
    );
  });
}

function addRetry(dirty: Command): void {
  const command = selecting(dirty.command('retry <task>').description('write dirty rows again'))
    .option('--set <column=value>', 'with this value; repeatable', repeated)
    .option('--set-null <column>', 'with NULL in this column; repeatable', repeated)
    .addOption(new Option('--from-source', "with the source's present rows").conflicts(['set', 'setNull', 'from']))
    .addOption(
      new Option('--from <file>', 'with the values of an edited NDJSON export').conflicts([
        'table',
        'id',
        'cause',
        'column',
        'all',
        'set',
        'setNull',
      ]),
    );
  remote<SelectionOptions & { set?: string[]; setNull?: string[]; from?: string; fromSource?: true }>(
    command,
    async ({ client, options, show }, id = '') => {
      const task = client.task(id);
      const operations = [];
      if (options.from) {
        // Read once to the end first, so that a bad line leaves everything as it was.
        for await (const _ of readCorrections(options.from));
        for await (const corrections of readCorrections(options.from))
          operations.push(await finish(task, await task.retry({ corrections })));
      } else {
        const { set, setNull, fromSource } = options;
        const body = { ...selectionOf(options), set: valuesOf(set, setNull), fromSource };
        operations.push(
          await finish(task, await confirming(options.yes, (confirm) => task.retry({ ...body, ...confirm }))),
        );
      }
      const results = operations.map(({ result }) => result);
      const [written, stillDirty, skipped] = (['written', 'stillDirty', 'skipped'] as const).map((name) =>
        sum(results.map((result) => result?.[name] ?? 0)),
      );
      if (stillDirty) process.exitCode = EXIT.needsAttention;
      show(
        { written, stillDirty, skipped },
        () => `${written} written, ${stillDirty} still dirty, ${skipped} skipped.`,
      );
    },
  );
}

function addExport(dirty: Command): void {
  const command = selecting(
    dirty.command('export <task>').description('save dirty rows; all of them unless some are chosen'),
  )
    .addOption(new Option('--format <format>', "default: the file's extension, or csv").choices(FORMATS))
    .option('-o, --output <file>', 'default: TASK-dirty-rows.FORMAT');
  remote<SelectionOptions & { format?: ExportFormat; output?: string }>(
    command,
    async ({ client, options, show }, id = '') => {
      const extension = path
        .extname(options.output ?? '')
        .slice(1)
        .toLowerCase();
      const format = options.format ?? ((FORMATS.includes(extension) ? extension : 'csv') as ExportFormat);
      const file = options.output ?? `${id}-dirty-rows.${format}`;
      const task = client.task(id);
      const { result } = await finish(task, await task.export(selectionOf({ ...options, all: true }), format));
      const response = await fetch(result?.url ?? '');
      if (!response.ok) throw new CliError(`The download failed with HTTP ${response.status}.`, EXIT.failed);
      await pipeline(response.body as AsyncIterable<Uint8Array>, createWriteStream(file, { mode: 0o600 }));
      show({ file, rows: result?.rows }, () => `Saved ${plural(result?.rows ?? 0, 'row')} to ${file}.`);
    },
  );
}

export function addDirtyCommands(program: Command): void {
  const dirty = program.command('dirty').description('see and handle the rows that the target rejected');
  addList(dirty);
  remote(
    dirty.command('summary <task>').description('count dirty rows by cause and column'),
    async ({ client, show }, id = '') => {
      const counts = await allItems((page) => client.task(id).summary({ ...page, remedies: true }));
      show(counts, () => summaryReport(counts));
    },
  );
  remote<SelectionOptions>(
    selecting(dirty.command('ignore <task>').description('delete dirty rows for good')),
    async ({ client, options, show }, id = '') => {
      const [task, selection] = [client.task(id), selectionOf(options)];
      const { count, waiting, asOf } = await look(task, selection);
      const left = waiting > 0 ? ` ${plural(waiting, 'other dirty row')} would be left waiting for them.` : '';
      await askToGoOn(
        `This deletes ${plural(count, 'dirty row')} for good; the target will never get them.${left}`,
        options.yes,
      );
      const operation = await finish(task, await task.ignore({ ...selection, asOf }));
      show(operation, () => `Ignored ${plural(operation.result?.ignored ?? 0, 'row')}.`);
    },
  );
  addRetry(dirty);
  addExport(dirty);
}
