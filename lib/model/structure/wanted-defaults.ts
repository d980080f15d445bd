// What fills a wanted column and describes it: its numbering, default, expression and comment.

import { columnsOf } from '../expressions/columns.ts';
import { quotedName, quotedText, tokenize } from '../expressions/tokens.ts';
import type { ColumnStructure, Dialect, Expression } from './structure.ts';
import { isUnlogged } from './wanted-columns.ts';
import type { CopiedColumn, Draft } from './wanted-draft.ts';
import {
  BARE,
  carriedExpression,
  copiedColumn,
  crossesEngines,
  heldType,
  isBare,
  keepsDialect,
  tableSql,
} from './wanted-draft.ts';
import { BEYOND_BMP, fitted } from './wanted-names.ts';
import { nextValueOf, type Sequences } from './wanted-sequences.ts';
import { isEnum } from './wanted-types.ts';

const LONGEST_COMMENT = { column: 1024, table: 2048 };

export function fittedComment(comment: string | undefined, of: keyof typeof LONGEST_COMMENT, { engine }: Dialect) {
  return engine === 'mysql' ? comment?.replace(BEYOND_BMP, '?').slice(0, LONGEST_COMMENT[of]) : comment;
}

const hasIdentities = ({ variant, version }: Dialect) => variant !== 'gaussdb' && version >= 1000;

function whyNotNumbered(draft: Draft, { wanted, mask }: CopiedColumn): string | undefined {
  if (isBare(draft)) return BARE;
  if (mask) return 'Its column is masked.';
  if (draft.planned.grouped) return 'The tables of a group each count by themselves.';
  if (!/^(integer|decimal|float)$/.test(wanted.type.kind)) return 'Its column holds no numbers at the target.';
  if (draft.to.engine !== 'mysql' || !crossesEngines(draft)) return undefined;
  if (wanted.type.kind !== 'integer' || wanted.nullable)
    return 'AUTO_INCREMENT needs an integer column that is NOT NULL.';
  return draft.table.columns.some(({ identity }) => identity) ? 'MySQL numbers only one column of a table.' : undefined;
}

function numbering(draft: Draft, column: CopiedColumn, sequences: Sequences): Partial<ColumnStructure> {
  const { source, wanted } = column;
  const leftOut = whyNotNumbered(draft, column);
  if (leftOut) return { default: { sql: source.default?.sql ?? 'the next number', leftOut } };
  if (draft.to.engine === 'mysql') return { identity: {} };
  if (source.identity && hasIdentities(draft.to) && wanted.type.kind === 'integer' && !wanted.nullable)
    return { identity: source.identity };
  return { default: { sql: nextValueOf(sequences.forColumn(draft, column)) } };
}

function defaultOf(
  draft: Draft,
  column: CopiedColumn,
  given: Expression,
  sequences: Sequences,
): Expression | undefined {
  const { source, mask, nullsZeroDates } = column;
  // A default may be one of the very values that are withheld.
  if (mask) return { sql: 'withheld', leftOut: 'Its column is masked.' };
  if (isBare(draft)) return { sql: given.sql, leftOut: BARE };
  const isZeroDate = /^(date|timestamp)/.test(source.type.kind) && /^'(0000-|\d{4}-00|\d{4}-\d\d-00)/.test(given.sql);
  if (isZeroDate && nullsZeroDates) return undefined;
  if (isZeroDate && crossesEngines(draft))
    return { sql: given.sql, leftOut: 'PostgreSQL has no zero dates. Set target.zeroDates to "null".' };
  // A label stays its text where its enum is not carried.
  const [label, cast] = isEnum(source.type) && !keepsDialect(draft) ? tokenize(given.sql, draft.from.engine) : [];
  const isLabel = label?.kind === 'text' && cast?.value === '::';
  const carried: Expression = isLabel
    ? { sql: quotedText(label.value, draft.to.engine) }
    : carriedExpression(draft, given, column);
  if (carried.leftOut) return carried;
  if (draft.to.engine === 'postgres') return { sql: sequences.movedIn(draft, carried.sql) };
  if (/^nextval\(/i.test(given.sql)) return { sql: given.sql, leftOut: "MariaDB's sequences are not carried." };
  // Only a plain literal can be read back from the table itself.
  const isBeyondCatalog = carried.sql.match(BEYOND_BMP) && crossesEngines(draft) && !heldType(column).length;
  return isBeyondCatalog ? { sql: given.sql, leftOut: "MySQL's catalog cannot hold an emoji." } : carried;
}

function triggerFor({ table, to }: Draft, { name }: ColumnStructure): string {
  const own = fitted(`${table.name}_${name}_on_update`, 'postgres');
  const [routine, column] = [tableSql({ schema: table.schema, name: own }, to), quotedName(name, 'postgres')];
  const body = `begin if new::text <> old::text and new.${column} is not distinct from old.${column} then new.${column} := now(); end if; return new; end`;
  return `CREATE FUNCTION ${routine}() RETURNS trigger LANGUAGE plpgsql AS ${quotedText(body, 'postgres')}; CREATE TRIGGER ${quotedName(own, 'postgres')} BEFORE UPDATE ON ${tableSql(table, to)} FOR EACH ROW EXECUTE PROCEDURE ${routine}();`;
}

function onUpdateOf(draft: Draft, column: CopiedColumn, given: Expression): Expression {
  const { sql } = given;
  if (isBare(draft) || column.mask) return { sql, leftOut: column.mask ? 'Its column is masked.' : BARE };
  if (!crossesEngines(draft)) return carriedExpression(draft, given, column);
  const leftOut = 'PostgreSQL needs a trigger for ON UPDATE. Add it after the cut-over.';
  return { sql, leftOut, suggestion: triggerFor(draft, column.wanted) };
}

function whyNotGenerated(draft: Draft, { wanted, mask, isChosen }: CopiedColumn, sql: string): string | undefined {
  const { to, planned, table, from } = draft;
  if (mask) return 'Its column is masked.';
  if (planned.grouped) return 'The tables of a group may each compute it otherwise.';
  if (table.primaryKey.includes(wanted.name)) return 'Rows are written by its column.';
  if (to.engine === 'postgres' && (to.variant === 'gaussdb' || to.version < 1200))
    return 'The target computes no columns.';
  if (!crossesEngines(draft)) return undefined;
  if (isBare(draft)) return BARE;
  if (isChosen) return 'Its column has another type at the target.';
  const inputs = columnsOf(sql, from.engine).flatMap((name) => copiedColumn(draft, name) ?? []);
  // PostgreSQL changes the type of no column that another is computed from.
  if (
    to.engine === 'postgres' &&
    inputs.some(({ source, wanted }) => source.generated || (wanted.mayBeOutgrown && !isEnum(source.type)))
  )
    return 'It is computed from a column that is computed too, or whose type may have to change.';
  const isNumbered = inputs.some(({ wanted }) => wanted.identity);
  return to.engine === 'mysql' && isNumbered ? 'MySQL computes nothing from an AUTO_INCREMENT column.' : undefined;
}

/** Where the expression is left out the column is plain, or is left out too if its values never come. */
function addGenerated(draft: Draft, column: CopiedColumn): void {
  const { source, wanted } = column;
  if (!source.generated) return;
  const { to, table } = draft;
  const why = whyNotGenerated(draft, column, source.generated.sql);
  const carried = why
    ? { sql: source.generated.sql, leftOut: why }
    : carriedExpression(draft, source.generated, column);
  wanted.generated = {
    ...carried,
    isStored: source.generated.isStored || (to.engine === 'postgres' && (crossesEngines(draft) || to.version < 1800)),
  };
  if (!carried.leftOut && to.variant === 'mariadb') wanted.nullable = true;
  if (!carried.leftOut || !isUnlogged(draft, source)) return;
  table.columns = table.columns.filter((one) => one !== wanted);
  draft.copied.delete(source.name);
}

export function addDefaults(draft: Draft, sequences: Sequences): void {
  const { to, table } = draft;
  const columns = [...draft.copied.values()];
  // MySQL numbers one column, and the key's is the one that an application cannot do without.
  const isKey = ({ wanted }: CopiedColumn) => Number(table.primaryKey.includes(wanted.name));
  for (const column of columns.toSorted((one, other) => isKey(other) - isKey(one))) {
    const { source, wanted, mask } = column;
    const isSerial =
      draft.from.engine === 'postgres' && /^nextval\('[^']*'::regclass\)$/.test(source.default?.sql ?? '');
    if (source.identity || (isSerial && (to.engine === 'mysql' || whyNotNumbered(draft, column))))
      Object.assign(wanted, numbering(draft, column, sequences));
    else if (source.default) wanted.default = defaultOf(draft, column, source.default, sequences);
    if (source.onUpdate) wanted.onUpdate = onUpdateOf(draft, column, source.onUpdate);
    if (mask || isBare(draft)) continue;
    wanted.comment = fittedComment(source.comment, 'column', to);
    if (source.isInvisible && to.engine === 'mysql') wanted.isInvisible = true;
    if (keepsDialect(draft) && !column.isChosen) wanted.srid = source.srid;
  }
  for (const column of columns) addGenerated(draft, column);
}
