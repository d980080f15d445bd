// From a body in any format to the changes of each table.

import { getOrMake, groupBy } from '../general/collections.ts';
import { isObject, JsonError, lineAt, readValue, skipBlanks, toJson } from '../general/json.ts';
import { listed, shorten } from '../general/text.ts';
import type { Change, SourcedChange } from '../model/changes/change.ts';
import type { Definition } from '../model/definition/definition.ts';
import { splitName, unquotedName } from '../model/schema/names.ts';
import { canal } from './formats/canal.ts';
import { debezium } from './formats/debezium.ts';
import { dms } from './formats/dms.ts';
import { type Decoded, type Format, FormatError } from './formats/format.ts';
import { maxwell } from './formats/maxwell.ts';
import { native } from './formats/native.ts';

const FORMATS: Record<Definition['format'], Format> = { native, debezium, canal, maxwell, dms };

/** Stands for what belongs to no table: heartbeats when skipped, unreadable input when dirty. */
export const NO_TABLE = '';

export interface DecodedBody {
  changes: SourcedChange[];
  /** By the table as the records name it. */
  skipped: Map<string, number>;
  accepted: number;
}

export class UnreadableInput extends Error {}

export function tableMatcher(sources: string[]): (qualified: string, bare: string) => string | undefined {
  const exact = new Map(sources.map((source) => [unquotedName(source), source]));
  const byLowerCase = groupBy(sources, (source) => unquotedName(source).toLowerCase());
  const loosely = (name: string) => {
    const alike = byLowerCase.get(name.toLowerCase());
    return alike?.length === 1 ? alike[0] : undefined;
  };
  return (qualified, bare) => exact.get(qualified) ?? exact.get(bare) ?? loosely(qualified) ?? loosely(bare);
}

type Settings = Pick<Definition, 'format' | 'formatOptions' | 'tables'>;

/** Unreadable input throws, or with `keepUnreadable` becomes a malformed change while the rest is read. */
export function decodeBody(definition: Settings, text: string, { keepUnreadable = false } = {}): DecodedBody {
  const body: DecodedBody = { changes: [], skipped: new Map(), accepted: 0 };
  const sources = definition.tables.map(({ source }) => source);
  const decode = FORMATS[definition.format](definition.formatOptions);
  const match = tableMatcher(sources);
  const known = new Map<string, string | null>();
  const add = (source: string, change: Change) => body.changes.push({ source, change });
  const skip = (name: string, count: number) => body.skipped.set(name, (body.skipped.get(name) ?? 0) + count);
  const sourceOf = (name: string, table: string) =>
    getOrMake(known, name, () => match(name, table === name ? splitName(name).table : table) ?? null);

  function accept(source: string | null, changes: Change[]): void {
    if (source === null) return;
    for (const change of changes) {
      add(source, change);
      if (change.op !== 'schema') body.accepted++;
    }
  }

  const nameOf = ({ schema, table = NO_TABLE }: Decoded) => (schema && table ? `${schema}.${table}` : table);

  function place(decoded: Decoded): void {
    const { table = NO_TABLE, changes, elsewhere = [] } = decoded;
    const name = nameOf(decoded);
    const source = sourceOf(name, table);
    if (source === null && definition.format === 'native') {
      throw new FormatError(`the task has no table "${shorten(name, 255)}"; its tables are ${listed(sources)}`);
    }
    if (source === null) skip(name, changes.length || 1);
    else if (changes.every(({ op }) => op === 'schema')) skip(NO_TABLE, 1);
    accept(source, changes);
    for (const other of elsewhere) accept(sourceOf(nameOf(other), other.table ?? NO_TABLE), other.changes);
  }

  // Lines are counted from the last fault on, so that many faults cost no more than one pass.
  let counted = { position: 0, line: 1 };
  function refuse(why: string, position: number, raw: () => string, record?: unknown): void {
    counted = { position, line: counted.line + lineAt(text.slice(counted.position), position - counted.position) - 1 };
    const message = `Cannot read line ${counted.line} as ${definition.format}: ${why}.`;
    if (!keepUnreadable) throw new UnreadableInput(message);
    const table = isObject(record) && typeof record.table === 'string' ? record.table : NO_TABLE;
    const name = isObject(record) && typeof record.database === 'string' ? `${record.database}.${table}` : table;
    add(sourceOf(name, table) ?? NO_TABLE, { op: 'malformed', raw: raw(), message });
  }

  function take(record: unknown, position: number): void {
    try {
      // A tombstone.
      if (record === null && definition.format !== 'native') return void skip(NO_TABLE, 1);
      if (!isObject(record)) throw new FormatError('expected a JSON object');
      place(decode(record));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      refuse(error.message, position, () => toJson(record), record);
    }
  }

  for (let start = skipBlanks(text, 0); start < text.length; ) {
    let end: number;
    try {
      const { value, starts, ...read } = readValue(text, start);
      end = read.end;
      if (!Array.isArray(value)) take(value, start);
      else {
        let object = 0;
        for (const record of value)
          take(record, starts[typeof record === 'object' && record ? object++ : object - 1] ?? start);
      }
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      const next = text[start] === '[' ? -1 : text.indexOf('\n{', start);
      end = next === -1 ? text.length : next;
      refuse(error.message, Math.min(error.position, end), () => text.slice(start, end));
    }
    start = skipBlanks(text, end);
  }
  return body;
}
