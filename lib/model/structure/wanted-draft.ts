// A target table while its wanted structure is worked out, and the expressions that it takes over from its source.

import type { Definition } from '../definition/definition.ts';
import type { Mask } from '../definition/table-entry.ts';
import { columnsOf, withColumnsRenamed } from '../expressions/columns.ts';
import { quotedName } from '../expressions/tokens.ts';
import { type TranslationContext, translate } from '../expressions/translate.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { mayRound } from '../values/rounding.ts';
import type { ColumnStructure, Dialect, Expression, ObjectName, TableStructure } from './structure.ts';
import type { Names } from './wanted-names.ts';
import { type Needs, whyNotCalled } from './wanted-needs.ts';

/** What holds for all the tables. */
export interface Move {
  definition: Definition;
  from: Dialect;
  to: Dialect;
  names: Names;
  needs: Needs;
  /** The task's table of that name at the source, with its structure if that was read. */
  memberOf(name: ObjectName): { planned: PlannedTable; source?: TableStructure } | undefined;
}

export interface CopiedColumn {
  source: ColumnStructure;
  wanted: ColumnStructure;
  actual?: ColumnStructure;
  mask?: Mask;
  /** Its type is from `types`. */
  isChosen: boolean;
  isOutgrown: boolean;
  nullsZeroDates: boolean;
}

export interface Draft extends Move {
  /** For a group, its first member. */
  planned: PlannedTable;
  source: TableStructure;
  actual?: TableStructure;
  table: TableStructure;
  /** By the source's names. */
  copied: Map<string, CopiedColumn>;
  problems: string[];
}

export const BARE = 'target.create is "bare".';

export const isBare = ({ definition: { target } }: Move) => 'create' in target && target.create === 'bare';
export const crossesEngines = ({ from, to }: Move) => from.engine !== to.engine;
export const keepsDialect = ({ from, to }: Move) => from.engine === to.engine && from.variant === to.variant;

export const tableSql = ({ schema, name }: ObjectName, { engine }: Dialect) =>
  `${quotedName(schema, engine)}.${quotedName(name, engine)}`;

/** A PostgreSQL column among texts, as the catalog prints it. */
export const asText = ({ name, declaration }: ColumnStructure) =>
  declaration === 'text' ? quotedName(name, 'postgres') : `(${quotedName(name, 'postgres')})::text`;

/** MySQL prints a name in an expression as it was written, in any case. */
export const copiedColumn = ({ copied, from }: Draft, name: string) =>
  copied.get(name) ??
  (from.engine === 'mysql'
    ? [...copied.values()].find(({ source }) => source.name.toLowerCase() === name.toLowerCase())
    : undefined);

/** The type that its values get: a column that is there already has settled that. */
export const heldType = ({ actual, wanted, isOutgrown }: CopiedColumn) =>
  (isOutgrown ? wanted : (actual ?? wanted)).type;

/** Whether values that differ at the source may be equal at the target. */
export function mergesValues(column: CopiedColumn): boolean {
  const [from, to] = [column.source.type, heldType(column)];
  const alike = (collation = '') => collation.replace(/^utf8_/, 'utf8mb3_');
  if (to.collation && !to.labels && from.kind === 'text' && alike(to.collation) !== alike(from.collation)) return true;
  if (to.kind === 'date') return from.kind.startsWith('timestamp');
  return column.isChosen && mayRound(to, from);
}

/** Why the target does not have these columns' values as the source has them. */
export function whyAltered(draft: Draft, names: string[], allows = (_: Mask) => false): string | undefined {
  for (const name of names) {
    const column = copiedColumn(draft, name);
    if (!column) return `It needs "${name}", which is not copied.`;
    if (column.mask && !allows(column.mask)) return `It needs "${name}", which is masked.`;
    if (!column.mask && mergesValues(column)) return `The target's type for "${name}" tells fewer values apart.`;
  }
  return undefined;
}

function comparesOtherwise(draft: Draft, { source, wanted }: CopiedColumn): boolean {
  // PostgreSQL ignores the padding of a CHAR, which a VARCHAR keeps.
  if (draft.from.engine === 'postgres' && source.type.kind === 'text' && source.type.variant !== wanted.type.variant)
    return source.type.variant === 'padded';
  return keepsDialect(draft) && source.collation !== undefined && source.collation !== wanted.collation;
}

/** In the target's dialect and names, or as it was with the reason why it is left out. */
export function carriedExpression(
  draft: Draft,
  { sql, routines = [] }: Expression,
  fills?: CopiedColumn | 'condition',
): Expression {
  const { from, to, needs } = draft;
  const out = (leftOut: string) => ({ sql, leftOut });
  const names = columnsOf(sql, from.engine);
  const why =
    (routines.length > 0 && whyNotCalled(routines)) ||
    whyAltered(draft, names) ||
    needs.whyLacking(sql, draft.source.needs);
  if (why) return out(why);
  const inputs = names.map((name) => copiedColumn(draft, name) as CopiedColumn);
  const uneven = inputs.find((column) => comparesOtherwise(draft, column));
  if (uneven) return out(`The target compares the texts of "${uneven.source.name}" otherwise.`);
  const dated = inputs.find(({ nullsZeroDates }) => nullsZeroDates);
  // A condition holds for NULL, unless it asks about NULL.
  if (dated && (fills !== 'condition' || /null|coalesce|<=>|case|\bis\b|\bif\(/i.test(sql)))
    return out(`The zero dates of "${dated.source.name}" become NULL.`);

  const isRetyped = ({ source, wanted }: CopiedColumn) => source.type.kind !== wanted.type.kind;
  const isSameSql = from.engine === to.engine && (from.engine === 'postgres' || keepsDialect(draft));
  if (isSameSql && ![...inputs, ...(typeof fills === 'object' ? [fills] : [])].some(isRetyped)) {
    const renamed = withColumnsRenamed(sql, from.engine, (name) => copiedColumn(draft, name)?.wanted.name ?? name);
    return { sql: needs.relocated(renamed) };
  }
  const context: TranslationContext = {
    columns: inputs.map((column) => ({
      from: column.source,
      to: { name: column.wanted.name, type: heldType(column) },
    })),
    result: typeof fills === 'object' ? { from: fills.source.type, to: heldType(fills) } : fills,
  };
  const translated = translate(sql, from, to, context);
  return translated ? { sql: translated } : out('The target has no expression that is known to mean the same.');
}
