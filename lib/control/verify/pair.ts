// A table at its source and at its target, both read as the target would store them.

import { seal, unseal } from '../../general/sealed.ts';
import { digest } from '../../general/text.ts';
import { nullsZeroDates } from '../../model/definition/definition.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import { SourceFailure } from '../../model/failures.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag, tableOptions } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import { DIGEST_KINDS, type Ranges } from '../../ports/audit.ts';
import type { Services } from '../../ports/services.ts';
import { auditOf, targetOf } from '../../store/credentials.ts';
import { shapingSettings } from '../../store/hash-secret.ts';
import { loadStructure, sourceColumnsOf } from '../../store/structures.ts';
import { loadTable } from '../../store/tables.ts';
import { type ComparedColumn, comparedColumns, isExact, isReversible, writtenAmong } from './columns.ts';
import { type Computation, computationsOf } from './computed.ts';
import { type Reading, type RowReader, type SourceReader, sourceReader, targetReader } from './rows.ts';

export interface Readers {
  source: SourceReader;
  target: RowReader;
}

export interface Pair extends Readers {
  /** By the target's names, in the order of a row's cells. */
  columns: string[];
  /** Without a group's column. Of a table without a key, all that are written. */
  keyColumns: string[];
  isBag: boolean;
  /** Its key finds a row on both sides. */
  hasPlainKey: boolean;
  /** A source's key as it may be stored. Where the target holds it hashed, that `isSealed`. */
  origins: { isSealed: boolean; unpack(origin: string): Value[] };
  /** The columns that no write gives their values. */
  computed: Map<string, Computation>;
  /** See `isExact`. */
  exactColumns: string[];
  /** Reads no more than the keys. Missing where the table must be sifted. */
  keysOnly?: Readers;
  /** Set where the two databases' digests can be compared. */
  ranges?: { source: Ranges; target: Ranges };
  identify(keys: Value[][]): Promise<string[]>;
  /** Changes with either table's columns. */
  signature: string;
}

export async function openPair(services: Services, task: Task, planned: PlannedTable): Promise<Pair> {
  const { definition } = task;
  const [table, known] = await Promise.all([
    loadTable(services, task, planned),
    loadStructure(services, task, planned.id),
  ]);
  const options = {
    ...tableOptions(planned, definition.groupColumn),
    sourceColumns: sourceColumnsOf(task, table, known),
  };
  // A log tells the changes of an inheriting table under that table's name.
  const source = await (await auditOf(services, task, 'source')).open(planned.source, { ownRowsOnly: true });
  const target = await (await auditOf(services, task, 'target')).open(planned.target, {
    ownRowsOnly: source.hasHeirs,
    member: options.member,
    deletedColumn: definition.softDeleteColumn ?? undefined,
  });
  const database = await targetOf(services, task);
  if (database.kind !== 'database') throw new Error('Only a database target can be compared');
  const written = await database.open(planned.target, options);
  const member = options.member ? [options.member.value] : [];
  const columns = comparedColumns(definition, planned, {
    source: source.columns,
    target: target.columns,
    carried: known.columns ?? [],
    computations: target.columns.some(({ computed }) => computed)
      ? await computationsOf(services, task, planned)
      : new Map(),
  });
  const key = isBag(planned) ? undefined : keyAmong(planned, columns, written.keyColumns.slice(member.length));
  const order = (source.primaryKey.length > 0 ? source.primaryKey : key?.map((column) => column.source.name)) ?? [];

  const settings = await shapingSettings(services, task);
  const hasPlainKey = key?.every(isReversible) ?? false;
  const secret = key?.some(({ mask }) => mask) ? settings.hashSecret : undefined;
  const packOrigin = (values: Value[]) => (secret ? seal(secret, JSON.stringify(values)) : JSON.stringify(values));
  const reading: Reading = {
    planned,
    settings,
    packOrigin: key && !hasPlainKey ? packOrigin : undefined,
    nullsZeroDates: nullsZeroDates(definition),
    key,
    identify: (keys) => written.identify(member.length > 0 ? keys.map((values) => [...member, ...values]) : keys),
  };
  const readersOf = (some: ComparedColumn[]): Readers => ({
    source: sourceReader(reading, some, source, target, order),
    target: targetReader(reading, some, target),
  });

  // A scan stores its place, which must not hold a value that is withheld.
  const isOrderKept = order.every((name) => columns.some((column) => column.source.name === name && !column.mask));
  const isAddressable = hasPlainKey && isOrderKept;

  function rangesOf(byKey: ComparedColumn[]): Pair['ranges'] {
    const isVerbatim = !hasFilter(planned) && columns.every((column) => column.target && !column.mask);
    const sourceNames = (some: ComparedColumn[]) => some.map((column) => column.source.name);
    if (!isVerbatim || String(sourceNames(byKey)) !== String(order)) return undefined;
    for (const kind of DIGEST_KINDS) {
      const ofSource = source.ranges(sourceNames(columns), order, kind);
      const ofTarget = target.ranges(namesOf(columns), namesOf(byKey), kind);
      if (ofSource && ofSource.signature === ofTarget?.signature) return { source: ofSource, target: ofTarget };
    }
    return undefined;
  }

  return {
    ...readersOf(columns),
    columns: namesOf(columns),
    keyColumns: namesOf(key ?? writtenAmong(columns)),
    isBag: !key,
    hasPlainKey,
    origins: { isSealed: Boolean(secret), unpack: (origin) => JSON.parse(secret ? unseal(secret, origin) : origin) },
    computed: new Map(columns.flatMap(({ name, computation }) => (computation ? [[name, computation]] : []))),
    exactColumns: namesOf(columns.filter(isExact)),
    ...(key && isAddressable && { keysOnly: readersOf(key), ranges: rangesOf(key) }),
    identify: reading.identify,
    signature: digest(JSON.stringify([columns.map((one) => [one.name, one.source.type, one.target?.type]), order])),
  };
}

const namesOf = (columns: ComparedColumn[]) => columns.map(({ name }) => name);

function keyAmong(planned: PlannedTable, columns: ComparedColumn[], names: string[]): ComparedColumn[] {
  return names.map((name) => {
    const column = matchColumn(columns, name);
    if (column) return column;
    throw new SourceFailure('table-missing', `${planned.source} has no column for the target's key column "${name}".`);
  });
}
