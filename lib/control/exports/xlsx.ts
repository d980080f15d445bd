import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import excel from 'exceljs';
import type { Value } from '../../model/values/image.ts';
import { cellsOf, columnsOf, type FileFormat, headerOf } from './sheet.ts';

const CELL_CHARACTERS = 32_767;
const SHEET_ROWS = 1_000_000;
const CUT = '… [cut: export NDJSON for the whole value]';

/** XML cannot hold control characters, so the format spells them _xHHHH_, and a literal of that form needs it too. */
function cellText(value: Value): string | null {
  if (value === null) return null;
  const fitting = value.length > CELL_CHARACTERS ? value.slice(0, CELL_CHARACTERS - CUT.length) + CUT : value;
  const spelt = (character: string) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return fitting.toWellFormed().replace(/_(?=x[0-9a-f]{4}_)|[^\P{Cc}\t\n]|[\uFFFE\uFFFF]/giu, spelt);
}

/** Every cell is text, so a long key keeps its digits and nothing is a formula. */
export const xlsx: FileFormat = {
  contentType: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
  async write(rows, output) {
    const columns = await columnsOf(rows());
    const stream = output as Writable;
    const workbook = new excel.stream.xlsx.WorkbookWriter({ stream, useSharedStrings: false, useStyles: false });
    const openSheet = (number: number) => {
      const sheet = workbook.addWorksheet(`Dirty rows${number > 1 ? ` ${number}` : ''}`, {
        views: [{ state: 'frozen', ySplit: 1 }],
      });
      sheet.addRow(headerOf(columns).map(cellText)).commit();
      return sheet;
    };
    let sheet = openSheet(1);
    let count = 0;
    for await (const row of rows()) {
      sheet.addRow(cellsOf(row, columns).map(cellText)).commit();
      if (++count % SHEET_ROWS === 0) {
        sheet.commit();
        sheet = openSheet(count / SHEET_ROWS + 1);
      }
      // The library does not wait for its output by itself.
      if (count % 100 === 0) await (stream.writableNeedDrain ? once(stream, 'drain') : yieldTurn());
    }
    await workbook.commit();
  },
};
