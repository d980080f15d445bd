import { buffer } from 'node:stream/consumers';
import { parse } from 'csv-parse/sync';
import readXlsx from 'read-excel-file/node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { workbook } from '../../../lib/control/exports/workbook.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const KEY = '7300000000000000001';

async function exported(format, notes) {
  const task = await rig.start(await database('create table t (id bigint primary key, note varchar(1))'), ['t']);
  for (const [at, note] of notes.entries()) await task.send([insert('t', { id: BigInt(KEY) + BigInt(at), note })]);
  await task.reaches('t', { dirty: notes.length });
  const { result } = await task.done(task.export({ all: true }, format));
  return { task, url: result.url, file: Buffer.from(await (await fetch(result.url)).arrayBuffer()) };
}

test('CSV has a byte-order mark and no live formula', async () => {
  const { file } = await exported('csv', ['=1+1', '@SUM(A1)', '\t=1', '好, "的"\n']);
  expect(file.toString()).toMatch(/^\uFEFF/);
  expect(
    parse(file, { bom: true, columns: true })
      .map((row) => row['row.note'])
      .sort(),
  ).toEqual(["'\t=1", "'=1+1", "'@SUM(A1)", '好, "的"\n']);
});

test('XLSX keeps long keys and formulas as text, and survives control characters', async () => {
  const { file } = await exported('xlsx', ['=1+1', 'a\0b', 'x'.repeat(40_000)]);
  const [{ data }] = await readXlsx(file);
  const [header, ...rows] = data;
  const notes = Object.fromEntries(rows.map((row) => [row[header.indexOf('row.id')], row[header.indexOf('row.note')]]));
  expect(notes[KEY]).toBe('=1+1');
  expect(
    Object.values(notes)
      .map((note) => note.length)
      .sort((a, b) => a - b)
      .at(-1),
  ).toBe(32_767);
});

test('a workbook goes on to another sheet, past column Z, and keeps markup, spaces and nulls', async () => {
  const header = range(30, (n) => `c${n}`);
  const rows = range(3, (n) => [null, ` <好 & "${n}">\n`, ...range(28, (at) => String(at).repeat(5000))]);
  const sheets = await readXlsx(await buffer(workbook('Rows', header, rows, 2)), { trim: false });
  expect(sheets).toEqual([
    { sheet: 'Rows', data: [header, rows[0], rows[1]] },
    { sheet: 'Rows 2', data: [header, rows[2]] },
  ]);
});

test('NDJSON is lossless at a size that needs several parts, and its link cannot be altered', async () => {
  const notes = range(3, (n) => `${n}\0\ud800`.padEnd(2_500_000, 'x'));
  const { file, url, task } = await exported('ndjson', notes);
  const rows = file
    .toString()
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(rows).toEqual(await task.dirtyRows());
  expect(rows.map(({ row }) => row.note).sort()).toEqual(notes);
  expect((await fetch(url.replace('Expires=900', 'Expires=9000'))).status).toBe(403);
});

test('a link expires after 15 minutes, and the operation gives a new one', async () => {
  const { url, task } = await exported('csv', ['long']);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 901_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  expect((await fetch(url)).status).toBe(403);
  const [{ result }] = (await task.operations()).items;
  expect(await (await fetch(result.url)).text()).toContain('too-long');
});
