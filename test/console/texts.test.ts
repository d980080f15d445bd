import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { afterEdit, asShown } from '../../console/dirty/line-ends.ts';
import { inChinese, MESSAGES } from '../../console/messages/translate.ts';
import { TEXTS } from '../../console/texts/index.ts';
import { inPackage } from '../../lib/general/package-root.ts';

test('each text is defined once, and has the same blanks in both languages', async () => {
  const files = readdirSync(inPackage('console', 'texts')).filter((name) => name !== 'index.ts');
  const modules = await Promise.all(files.map((name) => import(inPackage('console', 'texts', name))));
  const keys = modules.flatMap((module) => Object.values(module).flatMap(Object.keys));
  expect(keys.sort()).toEqual(Object.keys(TEXTS).sort());
  const blanks = (text) => [...new Set(text.match(/\{\w+\}/g))].sort().join();
  const pairs = [...Object.values(TEXTS), ...Object.entries(MESSAGES)];
  expect(pairs.filter(([english, chinese]) => blanks(english) !== blanks(chinese))).toEqual([]);
});

test("the API's sentences are translated as the API words them, and others stay", () => {
  const source = ['lib', 'client']
    .flatMap((folder) => readdirSync(inPackage(folder), { recursive: true }).map((file) => inPackage(folder, file)))
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(file, 'utf8'))
    .join();
  // The sentence on what became of a source table is put together from parts.
  const pieces = Object.keys(MESSAGES).flatMap((english) =>
    english.split(/\{\w+\}|(?<=^The source table was )|(?<=was renamed)|\.$/),
  );
  expect(pieces.filter((piece) => !source.includes(piece.trim()))).toEqual([]);

  expect(inChinese('A repair left 1,200 differences. permission denied for table t. Repair or resync it.')).toBe(
    '修复后仍有 1,200 处差异。permission denied for table t. 请修复或重新同步该表。',
  );
  expect(inChinese('"source" cannot change while the task is running. Pause it first.')).toBe(
    '任务处于“运行中”状态时不能修改 "source"。请先暂停任务。',
  );
  expect(inChinese('ALTER TABLE gave rows new values, and no change says which.')).toMatch(
    /^ALTER TABLE 更改.*哪些行。$/,
  );
});

test('typing into a value changes none of its line ends', () => {
  const pieces = fc.array(fc.constantFrom('a', 'b', '😀', '\r\n', '\n'), { maxLength: 8 }).map((all) => all.join(''));
  fc.assert(
    fc.property(pieces, pieces, (before, after) => {
      expect(afterEdit(before + after, `${asShown(before)}x${asShown(after)}`)).toBe(`${before}x${after}`);
      expect(afterEdit(`${before}x${after}`, asShown(before + after))).toBe(before + after);
    }),
    { seed: 1 },
  );
});
