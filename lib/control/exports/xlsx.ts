import { pipeline } from 'node:stream/promises';
import type { Value } from '../../model/values/image.ts';
import { cellsOf, columnsOf, type FileFormat, headerOf } from './sheet.ts';
import { workbook } from './workbook.ts';

const CELL_CHARACTERS = 32_767;
const CUT = '… [cut: export NDJSON for the whole value]';

const fitting = (value: Value) =>
  value !== null && value.length > CELL_CHARACTERS ? value.slice(0, CELL_CHARACTERS - CUT.length) + CUT : value;

/** Every cell is text, so a long key keeps its digits and nothing is a formula. */
export const xlsx: FileFormat = {
  contentType: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
  async write(rows, output) {
    const columns = await columnsOf(rows());
    async function* cells() {
      for await (const row of rows()) yield cellsOf(row, columns).map(fitting);
    }
    await pipeline(workbook('Dirty rows', headerOf(columns), cells()), output);
  },
};
