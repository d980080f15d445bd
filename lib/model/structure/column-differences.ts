// How a table's columns differ from those that are wanted.

import { matchColumn } from '../values/column.ts';
import type { Alteration, ColumnAspect } from './alterations.ts';
import type { Finding, TablePair } from './differing-table.ts';
import { meaningOf, unlessLeftOut } from './differing-table.ts';
import type { ColumnStructure, Expression } from './structure.ts';
import { isNarrower, takesAll, typeFit, withOwnLabels } from './type-fit.ts';

interface ColumnPair {
  table: TablePair;
  wanted: ColumnStructure;
  actual: ColumnStructure;
}

const carried = <Part extends Expression>(part: Part | undefined) => (part?.leftOut ? undefined : part);
const drawsNumbers = (expression: Expression | undefined) =>
  /^\(?(nextval ?\(|next value for )/i.test(expression?.sql ?? '');
const numbersRows = (column: ColumnStructure) => column.identity !== undefined || drawsNumbers(column.default);
const isFilled = (column: ColumnStructure) => Boolean(column.identity ?? column.default ?? column.generated);
const subjectOf = ({ keyOf }: TablePair, name: string, aspect: string) => `column ${keyOf(name)} ${aspect}`;

function about(
  { table, wanted, actual }: ColumnPair,
  kind: Finding['kind'],
  aspect: ColumnAspect,
  subject: string = aspect,
) {
  // The two share an aspect, and one that is left out must not take the target's own away.
  const defaults = {
    default: wanted.default?.leftOut ? actual.default : wanted.default,
    onUpdate: wanted.onUpdate?.leftOut ? actual.onUpdate : wanted.onUpdate,
  };
  const alteration: Alteration = {
    kind: 'alter-column',
    table: table.name,
    actual,
    wanted: { ...wanted, ...defaults, name: actual.name },
    aspects: [aspect],
  };
  const isPlain = aspect === 'nullable' || aspect === 'comment';
  const owning =
    aspect === 'default' ? table.ownerships.filter(({ sequence }) => sequence.ownedBy?.column === wanted.name) : [];
  return {
    kind,
    name: wanted.name,
    subject: subjectOf(table, wanted.name, subject),
    alterations: [...(isPlain ? [] : table.prerequisites), alteration, ...owning],
  };
}

function ofType(pair: ColumnPair): Finding[] {
  const { table, actual } = pair;
  const [{ engine }, wanted] = [table.dialect, withOwnLabels(pair.wanted, actual)];
  const common = about({ ...pair, wanted }, 'type', 'type');
  const shown = ({ declaration, collation }: ColumnStructure) =>
    declaration + (wanted.collation !== actual.collation && collation ? ` collate ${collation}` : '');
  const reason = `The column "${actual.name}" is ${shown(actual)} at the target, and would be ${shown(wanted)}.`;
  // The labels of a type that both have are a difference of that type.
  if (actual.declaration === wanted.declaration && !isNarrower(actual, wanted, engine))
    return actual.collation === wanted.collation
      ? []
      : [{ ...common, reason, consequence: 'tightens', isTargetsOwn: true }];
  const fit = typeFit(actual, wanted, engine);
  const covers = (wide: ColumnStructure, narrow: ColumnStructure) =>
    takesAll(wide.type, narrow.type) && !isNarrower(wide, narrow, engine);
  const consequence = covers(wanted, actual) ? 'loosens' : covers(actual, wanted) ? 'tightens' : 'destroys';
  if (fit === 'holds') return [{ ...common, reason, consequence, isTargetsOwn: true }];
  return [
    {
      ...common,
      reason: fit === 'lacks' ? `${reason} It does not hold the source's values.` : reason,
      consequence,
      blocking: fit === 'lacks',
    },
  ];
}

function ofNullable(pair: ColumnPair): Finding[] {
  const { table, wanted, actual } = pair;
  const isFixed = table.actual.primaryKey.includes(actual.name) || actual.identity;
  if (wanted.nullable === actual.nullable || (wanted.nullable && isFixed)) return [];
  const reason = `The column "${actual.name}" ${wanted.nullable ? 'refuses NULL, which the source allows' : 'allows NULL, which the source refuses'}.`;
  return [{ ...about(pair, 'not-null', 'nullable'), reason, consequence: wanted.nullable ? 'loosens' : 'tightens' }];
}

function ofNumbering(pair: ColumnPair): Finding[] {
  const { wanted, actual } = pair;
  if (numbersRows(wanted) === numbersRows(actual)) return [];
  const finding = {
    ...about(pair, 'identity', (numbersRows(wanted) ? wanted : actual).identity ? 'identity' : 'default', 'identity'),
    consequence: 'adds',
  } as const;
  if (numbersRows(actual))
    return wanted.default?.leftOut
      ? []
      : [{ ...finding, reason: `Only the target numbers "${actual.name}".`, isTargetsOwn: true }];
  const reason = `The source numbers new rows in "${actual.name}", and the target does not.`;
  return [
    unlessLeftOut((!wanted.identity && wanted.default) || {}, {
      ...finding,
      reason,
      blocking: !actual.nullable && !isFilled(actual),
    }),
  ];
}

function ofExpression(pair: ColumnPair, field: 'default' | 'onUpdate'): Finding[] {
  const { table, wanted, actual } = pair;
  const [theirs, ours] = [wanted[field], actual[field]];
  if (field === 'default' && (numbersRows(wanted) || numbersRows(actual) || actual.generated)) return [];
  if (theirs?.leftOut ? ours : meaningOf(table, theirs?.sql) === meaningOf(table, carried(ours)?.sql)) return [];
  const what = field === 'default' ? 'default' : 'ON UPDATE';
  const finding = { ...about(pair, 'default', 'default', field), consequence: 'adds' } as const;
  if (!theirs)
    return [{ ...finding, reason: `Only the target's column "${actual.name}" has a ${what}.`, isTargetsOwn: true }];
  const reason = `The column "${actual.name}" ${ours ? `has another ${what} than the source's` : `lacks the source's ${what}`}.`;
  return [unlessLeftOut(theirs, { ...finding, reason, blocking: field === 'default' && !ours && !actual.nullable })];
}

function ofGenerated(pair: ColumnPair): Finding[] {
  const { table, wanted, actual } = pair;
  const [theirs, ours] = [wanted.generated, actual.generated];
  if (theirs?.leftOut ? ours : meaningOf(table, theirs?.sql) === meaningOf(table, carried(ours)?.sql)) return [];
  const how = !theirs
    ? 'Only the target computes'
    : ours
      ? 'The target has another expression for'
      : 'Only the source computes';
  const finding = { ...about(pair, 'generated', 'generated'), reason: `${how} "${actual.name}".`, blocking: true };
  return [unlessLeftOut(theirs ?? {}, { ...finding, consequence: theirs ? 'destroys' : 'loosens' })];
}

function ofComment(pair: ColumnPair): Finding[] {
  const { wanted, actual } = pair;
  if ((wanted.comment ?? '') === (actual.comment ?? '')) return [];
  const reason = `The column "${actual.name}" lacks the source's comment.`;
  return [{ ...about(pair, 'other', 'comment'), reason, consequence: 'adds', isTargetsOwn: Boolean(actual.comment) }];
}

/** An expression is dropped before a type is changed, and NOT NULL comes before an identity. */
const ofColumn = (pair: ColumnPair) => [
  ...ofGenerated(pair),
  ...ofType(pair),
  ...ofNullable(pair),
  ...ofNumbering(pair),
  ...ofExpression(pair, 'default'),
  ...ofExpression(pair, 'onUpdate'),
  ...ofComment(pair),
];

/** It allows NULL at first, since the rows that are there have no value for it. */
function ofMissing(table: TablePair, wanted: ColumnStructure): Finding[] {
  const { name } = wanted;
  const fallback = numbersRows(wanted) ? undefined : carried(wanted.default);
  const column = {
    ...wanted,
    nullable: true,
    identity: undefined,
    default: fallback,
    onUpdate: carried(wanted.onUpdate),
    generated: carried(wanted.generated),
  };
  const alterations: Alteration[] = [...table.prerequisites, { kind: 'add-column', table: table.name, column }];
  const reason = `The target lacks the column "${name}".`;
  return [
    {
      kind: 'column',
      name,
      subject: subjectOf(table, name, 'exists'),
      reason,
      blocking: true,
      consequence: 'loosens',
      alterations,
    },
    ...ofColumn({ table, wanted, actual: column }).map((finding) => ({ ...finding, blocking: false })),
  ];
}

function ofOwn(table: TablePair, actual: ColumnStructure): Finding[] {
  const { name } = actual;
  const dropping: Finding = {
    kind: 'column',
    name,
    subject: subjectOf(table, name, 'exists'),
    reason: `Only the target has the column "${name}".`,
    consequence: 'destroys',
    alterations: [{ kind: 'drop-column', table: table.name, column: actual }],
    isTargetsOwn: true,
  };
  const reason = `The target requires a value for "${name}", which the source lacks.`;
  const isInTheWay = !isFilled(actual);
  const required = ofNullable({ table, actual, wanted: { ...actual, nullable: true } });
  return [...required.map((one) => ({ ...one, reason, blocking: isInTheWay, isTargetsOwn: !isInTheWay })), dropping];
}

export function columnDifferences(table: TablePair): Finding[] {
  const exact = new Set(table.wanted.columns.map(({ name }) => name));
  const pairs = table.wanted.columns.map((wanted) => {
    const actual = matchColumn(table.actual.columns, wanted.name);
    return { wanted, actual: actual && (actual.name === wanted.name || !exact.has(actual.name)) ? actual : undefined };
  });
  const matched = new Set(pairs.map(({ actual }) => actual));
  return [
    ...pairs.flatMap(({ wanted, actual }) => (actual ? ofColumn({ table, wanted, actual }) : ofMissing(table, wanted))),
    ...table.actual.columns.filter((column) => !matched.has(column)).flatMap((column) => ofOwn(table, column)),
  ];
}
