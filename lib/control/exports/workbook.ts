// An XLSX workbook of text cells, streamed. It is a zip file of XML parts.

import { Zip, ZipDeflate } from 'fflate';

export type Cells = (string | null)[];

/** Excel's limit is 1,048,576 rows. */
const SHEET_ROWS = 1_000_000;
/** The zip file is written without the ZIP64 extension, so neither a part nor the whole may reach 4 GiB. */
const [SHEET_BYTES, FILE_BYTES] = [2 ** 31, 2 ** 32 - 2 ** 20];
const CHUNK_CHARACTERS = 256 * 1024;

const SCHEMAS = 'http://schemas.openxmlformats.org';
const SPREADSHEET = `${SCHEMAS}/spreadsheetml/2006/main`;
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
const MEDIA_TYPE = 'application/vnd.openxmlformats';
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const FROZEN_HEADER =
  '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';

/** XML cannot hold control characters, so the format spells them _xHHHH_, and a literal of that form needs it too. */
function escaped(text: string): string {
  const spelt = (character: string) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return text
    .toWellFormed()
    .replace(/_(?=x[0-9a-f]{4}_)|[^\P{Cc}\t\n]|[\uFFFE\uFFFF]/giu, spelt)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}

const columnName = (at: number): string =>
  (at < 26 ? '' : columnName(Math.floor(at / 26) - 1)) + String.fromCharCode(65 + (at % 26));

function rowXml(cells: Cells, number: number): string {
  const cellXml = (text: string | null, at: number) =>
    text === null
      ? ''
      : `<c r="${columnName(at)}${number}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
  return `<row r="${number}">${cells.map(cellXml).join('')}</row>`;
}

function relationshipsXml(type: string, targets: string[]): string {
  const each = targets.map(
    (target, at) => `<Relationship Id="rId${at + 1}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${each.join('')}</Relationships>`;
}

const sheetPath = (number: number) => `worksheets/sheet${number}.xml`;

/** The parts that list the sheets, by their paths. */
function indexParts(title: string, sheetCount: number): Record<string, string> {
  const numbers = Array.from({ length: sheetCount }, (_, at) => at + 1);
  const sheets = numbers.map(
    (number) => `<sheet name="${title}${number > 1 ? ` ${number}` : ''}" sheetId="${number}" r:id="rId${number}"/>`,
  );
  const typeOf = (path: string, kind: string) =>
    `<Override PartName="/xl/${path}" ContentType="${MEDIA_TYPE}-officedocument.spreadsheetml.${kind}+xml"/>`;
  const types = [
    `<Default Extension="rels" ContentType="${MEDIA_TYPE}-package.relationships+xml"/>`,
    typeOf('workbook.xml', 'sheet.main'),
    ...numbers.map((number) => typeOf(sheetPath(number), 'worksheet')),
  ];
  return {
    'xl/workbook.xml': `<workbook xmlns="${SPREADSHEET}" xmlns:r="${RELATIONSHIPS}"><bookViews><workbookView/></bookViews><sheets>${sheets.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relationshipsXml('worksheet', numbers.map(sheetPath)),
    '_rels/.rels': relationshipsXml('officeDocument', ['xl/workbook.xml']),
    '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">${types.join('')}</Types>`,
  };
}

/** The file's bytes. Rows that one sheet cannot hold go on to the next, and each sheet has the header. */
export async function* workbook(
  title: string,
  header: Cells,
  rows: AsyncIterable<Cells>,
  sheetRows = SHEET_ROWS,
): AsyncGenerator<Uint8Array> {
  const ready: Uint8Array[] = [];
  let fileBytes = 0;
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    fileBytes += bytes.length;
    if (fileBytes > FILE_BYTES) throw new RangeError('The workbook is larger than 4 GiB');
    ready.push(bytes);
  });
  function openPart(path: string): ZipDeflate {
    const part = new ZipDeflate(path);
    zip.add(part);
    part.push(Buffer.from(DECLARATION));
    return part;
  }
  const openSheet = (number: number) => ({
    number,
    part: openPart(`xl/${sheetPath(number)}`),
    rows: 0,
    unwritten: `<worksheet xmlns="${SPREADSHEET}">${FROZEN_HEADER}<sheetData>${rowXml(header, 1)}`,
    bytes: 0,
  });
  let sheet = openSheet(1);
  const closeSheet = () => sheet.part.push(Buffer.from(`${sheet.unwritten}</sheetData></worksheet>`), true);

  for await (const cells of rows) {
    if (sheet.rows === sheetRows || sheet.bytes > SHEET_BYTES) {
      closeSheet();
      sheet = openSheet(sheet.number + 1);
    }
    sheet.unwritten += rowXml(cells, ++sheet.rows + 1);
    if (sheet.unwritten.length < CHUNK_CHARACTERS) continue;
    const chunk = Buffer.from(sheet.unwritten);
    sheet.part.push(chunk);
    sheet.bytes += chunk.length;
    sheet.unwritten = '';
    yield* ready.splice(0);
  }
  closeSheet();
  for (const [path, xml] of Object.entries(indexParts(title, sheet.number)))
    openPart(path).push(Buffer.from(xml), true);
  zip.end();
  yield* ready;
}
