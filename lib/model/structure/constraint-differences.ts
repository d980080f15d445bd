// How a table's indexes, checks, foreign keys and partitions differ. They are compared by what they do, not by name.

import { groupBy } from '../../general/collections.ts';
import { shorten } from '../../general/text.ts';
import type { Alteration } from './alterations.ts';
import type { Finding, TablePair } from './differing-table.ts';
import { meaningOf, unlessLeftOut } from './differing-table.ts';
import type {
  CheckStructure,
  Constraints,
  ForeignKeyStructure,
  IndexStructure,
  MayBeLeftOut,
  ObjectName,
  Partitioning,
  PartitionStructure,
} from './structure.ts';
import { qualified } from './structure.ts';

type Constraint = MayBeLeftOut & { name: string };

interface Sort<One extends Constraint> {
  kindOf(one: One): Finding['kind'];
  /** What it does. */
  meaning(one: One): string;
  describe(one: One): string;
  /** Whether the target's makes the wanted one needless, though it is not the same. */
  serves?(actual: One, wanted: One): boolean;
  isUnfinished(actual: One, wanted: One): boolean;
  add(one: One, others: One[]): Alteration[];
  drop(one: One): Alteration;
}

const lower = (names: string[]) => names.map((name) => name.toLowerCase());

function compared<One extends Constraint>(
  sort: Sort<One>,
  wanted: One[],
  given: One[],
  implied: One[] = [],
): Finding[] {
  // An earlier wanted structure has parts that were never made.
  const actual = given.filter(({ leftOut }) => !leftOut);
  const [byMeaning, known] = [
    groupBy(actual, sort.meaning),
    new Set(given.filter(({ leftOut }) => leftOut).map(sort.meaning)),
  ];
  const carried = new Set(wanted.filter(({ leftOut }) => !leftOut).map(sort.meaning));
  const common = (one: One) => ({
    kind: sort.kindOf(one),
    name: one.name,
    subject: `${sort.kindOf(one)} ${sort.meaning(one)}`,
  });
  const own = [...byMeaning].flatMap(([meaning, alike]) => (carried.has(meaning) ? [] : [alike]));
  const isServed = (one: One, by: One[]) =>
    by.some((other) => !sort.isUnfinished(other, one) && sort.serves?.(other, one));
  const lasting = [...actual.filter((one) => carried.has(sort.meaning(one))), ...implied];
  // An index that only the target has may be dropped, and must not take the one that it serves for with it.
  const standsIn = (one: One) => isServed(one, own.flat());
  const isMet = (one: One) =>
    byMeaning.get(sort.meaning(one))?.some((other) => !sort.isUnfinished(other, one)) ||
    (one.leftOut && known.has(sort.meaning(one))) ||
    isServed(one, lasting) ||
    ((one.leftOut || sort.kindOf(one) === 'foreign-key') && standsIn(one));
  const missing = [...groupBy(wanted, sort.meaning).values()].map(([one]) => one as One).filter((one) => !isMet(one));
  return [
    ...own.map((alike): Finding => {
      const one = alike[0] as One;
      const consequence = sort.kindOf(one) === 'index' ? 'adds' : 'loosens';
      return {
        ...common(one),
        reason: `Only the target has ${sort.describe(one)}.`,
        consequence,
        alterations: alike.map(sort.drop),
        isTargetsOwn: true,
      };
    }),
    ...missing.map((one) =>
      unlessLeftOut(one, {
        ...common(one),
        reason: `The target lacks ${sort.describe(one)}.`,
        consequence: sort.kindOf(one) === 'index' ? 'adds' : 'tightens',
        alterations: sort.add(one, own.flat()),
        ...(standsIn(one) && { isTargetsOwn: true }),
      }),
    ),
  ];
}

function indexes(pair: TablePair, table: ObjectName): Sort<IndexStructure> {
  const partsOf = ({ parts }: IndexStructure) =>
    parts.map(({ column, expression, prefix, options, isDescending }) =>
      JSON.stringify([
        column === undefined ? meaningOf(pair, expression) : pair.keyOf(column),
        prefix ?? 0,
        meaningOf(pair, options) ?? '',
        Boolean(isDescending),
      ]),
    );
  const scopeOf = ({ method, where }: IndexStructure) => `${method} ${meaningOf(pair, where) ?? ''}`;
  const rulesOf = ({ deferral, nullsAreEqual }: IndexStructure) => `${deferral ?? ''} ${Boolean(nullsAreEqual)}`;
  return {
    kindOf: ({ kind }) => (kind === 'plain' ? 'index' : 'unique'),
    meaning: (one) => `${one.kind} ${partsOf(one)} ${scopeOf(one)} ${rulesOf(one)} ${lower(one.include ?? [])}`,
    describe: ({ kind, method, parts }) =>
      `the ${kind === 'plain' ? '' : `${kind} `}${method === 'btree' ? '' : `${method} `}index on (${parts.map(({ column, expression = '' }) => column ?? shorten(expression, 80)).join(', ')})`,
    serves: (actual, wanted) =>
      scopeOf(actual) === scopeOf(wanted) &&
      (wanted.kind === 'plain'
        ? actual.kind === 'unique' && `${partsOf(actual)}` === `${partsOf(wanted)}`
        : actual.kind === wanted.kind &&
          rulesOf(actual) === rulesOf(wanted) &&
          `${partsOf(actual).sort()}` === `${partsOf(wanted).sort()}`),
    isUnfinished: ({ isUnfinished }) => Boolean(isUnfinished),
    add: (index) => [...pair.prerequisites, { kind: 'add-index', table, index }],
    drop: (index) => ({ kind: 'drop-index', table, index }),
  };
}

const isUnproven = (actual: { isUnproven?: boolean }, wanted: { isUnproven?: boolean }) =>
  Boolean(actual.isUnproven && !wanted.isUnproven);

const checks = (pair: TablePair, table: ObjectName): Sort<CheckStructure> => ({
  kindOf: () => 'check',
  meaning: ({ condition }) => meaningOf(pair, condition.sql) ?? '',
  describe: ({ name }) => `the check "${name}"`,
  isUnfinished: isUnproven,
  add: (check) => [...pair.prerequisites, { kind: 'add-check', table, check }],
  drop: (check) => ({ kind: 'drop-check', table, check }),
});

function foreignKeys({ keyOf }: TablePair, table: ObjectName): Sort<ForeignKeyStructure> {
  const linkOf = ({ columns, parent, parentColumns }: ForeignKeyStructure) =>
    `${columns.map((name, at) => `${keyOf(name)}>${parentColumns[at]?.toLowerCase()}`).sort()} ${qualified(parent).toLowerCase()}`;
  const actsAs = (key: ForeignKeyStructure) =>
    `${linkOf(key)} ${key.onDelete} ${key.onUpdate} ${lower(key.nulledColumns ?? [])}`;
  const drop = (key: ForeignKeyStructure): Alteration => ({ kind: 'drop-foreign-key', table, key });
  return {
    kindOf: () => 'foreign-key',
    meaning: (key) => `${actsAs(key)} ${key.deferral ?? ''}`,
    describe: ({ columns, parent, onDelete }) =>
      `the foreign key from (${columns.join(', ')}) to ${qualified(parent)}${onDelete === 'refuse' ? '' : `, with ON DELETE ${onDelete.replace('-', ' ').toUpperCase()}`}`,
    serves: (actual, wanted) =>
      actsAs(actual) === actsAs(wanted) && (!wanted.deferral || actual.deferral === 'deferred'),
    isUnfinished: isUnproven,
    // One with other actions would refuse what this one cascades.
    add: (key, others) => [
      ...others.filter((other) => linkOf(other) === linkOf(key)).map(drop),
      { kind: 'add-foreign-key', table, key },
    ],
    drop,
  };
}

const keyAsIndex = (columns: string[]): IndexStructure[] =>
  columns.length > 0
    ? [{ name: 'PRIMARY', kind: 'unique', method: 'btree', parts: columns.map((column) => ({ column })) }]
    : [];

function ofConstraints(
  pair: TablePair,
  table: ObjectName,
  wanted: Partial<Constraints>,
  actual: Partial<Constraints>,
): Finding[] {
  return [
    ...compared(indexes(pair, table), wanted.indexes ?? [], actual.indexes ?? [], keyAsIndex(pair.actual.primaryKey)),
    ...compared(checks(pair, table), wanted.checks ?? [], actual.checks ?? []),
    ...compared(foreignKeys(pair, table), wanted.foreignKeys ?? [], actual.foreignKeys ?? []),
  ];
}

function ofPartitions(
  pair: TablePair,
  table: ObjectName,
  wanted: Partitioning | undefined,
  actual: Partitioning | undefined,
): Finding[] {
  if (!wanted || (wanted.leftOut && actual)) return [];
  if (!actual || meaningOf(pair, actual.by) !== meaningOf(pair, wanted.by)) {
    const reason = `The source's table is partitioned by ${wanted.by}, and ${qualified(table)} is not.`;
    return [
      unlessLeftOut(wanted, {
        kind: 'other',
        name: table.name,
        subject: `partitioning ${table.name}`,
        reason,
        consequence: 'adds',
        alterations: [],
      }),
    ];
  }
  const idOf = ({ bounds, name }: PartitionStructure) => meaningOf(pair, bounds) || name;
  const present = new Map(actual.partitions.map((partition) => [idOf(partition), partition]));
  return wanted.partitions.flatMap((partition): Finding[] => {
    const [ours, subject] = [present.get(idOf(partition)), `partition ${idOf(partition)}`];
    if (!ours) {
      const alterations: Alteration[] = [{ kind: 'add-partition', table, partition }];
      return [
        {
          kind: 'other',
          name: partition.name,
          subject,
          reason: `The target lacks the partition ${partition.name}.`,
          consequence: 'loosens',
          alterations,
        },
      ];
    }
    const name = { schema: ours.schema, name: ours.name };
    return [
      ...ofConstraints(pair, name, partition, ours),
      ...ofPartitions(pair, name, partition.partitioning, ours.partitioning),
    ].map((finding) => ({ ...finding, subject: `${subject} ${finding.subject}` }));
  });
}

function ofPrimaryKey(pair: TablePair): Finding[] {
  const { name, wanted, actual } = pair;
  const [key] = keyAsIndex(wanted.primaryKey);
  const serves = (index: IndexStructure) => indexes(pair, name).serves?.(index, key as IndexStructure);
  if (!key || [...keyAsIndex(actual.primaryKey), ...actual.indexes].some(serves)) return [];
  const reason = `The target lacks the primary key (${wanted.primaryKey.join(', ')}).`;
  return [{ kind: 'unique', name: key.name, subject: 'primary key', reason, consequence: 'tightens', alterations: [] }];
}

export function constraintDifferences(pair: TablePair): Finding[] {
  const { name, wanted, actual } = pair;
  return [
    ...ofPrimaryKey(pair),
    ...ofConstraints(pair, name, wanted, actual),
    ...ofPartitions(pair, name, wanted.partitioning, actual.partitioning),
  ];
}
