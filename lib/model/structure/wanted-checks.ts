// A wanted table's checks: its source's, and one for each enum that has become text.

import { unique } from '../../general/collections.ts';
import { columnsOf } from '../expressions/columns.ts';
import { quotedName, quotedText } from '../expressions/tokens.ts';
import type { CheckStructure, ObjectName } from './structure.ts';
import {
  asText,
  BARE,
  type CopiedColumn,
  carriedExpression,
  copiedColumn,
  type Draft,
  heldType,
  isBare,
  keepsDialect,
} from './wanted-draft.ts';
import { BEYOND_BMP } from './wanted-names.ts';
import { UNPROVEN } from './wanted-needs.ts';
import { hasUnsureLabels, isEnum } from './wanted-types.ts';

const whyNone = (draft: Draft) =>
  isBare(draft) ? BARE : draft.planned.grouped ? 'It need not hold for the other tables of a group.' : undefined;

function whyNotInMysql(draft: Draft, sql: string): string | undefined {
  if (draft.to.engine !== 'mysql' || keepsDialect(draft)) return undefined;
  if (sql.match(BEYOND_BMP)) return "MySQL's catalog cannot hold an emoji.";
  const names = columnsOf(sql, draft.from.engine);
  if (names.some((name) => copiedColumn(draft, name)?.wanted.identity)) return 'MySQL checks no AUTO_INCREMENT column.';
  const isSet = draft.source.foreignKeys.some(
    ({ columns, onDelete, onUpdate }) =>
      (onDelete === 'set-null' || onUpdate !== 'refuse') && columns.some((name) => names.includes(name)),
  );
  return isSet ? 'MySQL checks no column that a foreign key sets.' : undefined;
}

function carriedCheck(
  draft: Draft,
  { name, condition, isUnproven, leftOut: unenforced }: CheckStructure,
): CheckStructure {
  const { sql, leftOut: why } = carriedExpression(draft, condition, 'condition');
  const leftOut =
    unenforced ?? whyNone(draft) ?? (isUnproven ? UNPROVEN : (why ?? whyNotInMysql(draft, condition.sql)));
  return { name, condition: { sql }, ...(leftOut && { leftOut }) };
}

function labelCheck(draft: Draft, column: CopiedColumn): CheckStructure[] {
  const { source, wanted, mask, isOutgrown, isChosen } = column;
  const held = heldType(column);
  if (!isEnum(source.type) || mask || isChosen || wanted.type.labels || held.labels || held.kind !== 'text') return [];
  const { engine } = draft.to;
  const labels = unique([...(source.type.labels ?? []), ...(isOutgrown && draft.from.engine === 'mysql' ? [''] : [])]);
  if (labels.length === 0) return [];
  const [name, texts] = [quotedName(wanted.name, engine), labels.map((label) => quotedText(label, engine))];
  const sql =
    engine === 'mysql'
      ? `(${name} in (${texts}))`
      : `(${asText(wanted)} = ANY (ARRAY[${texts.map((text) => `${text}::text`).join(', ')}]))`;
  const isUnsure = hasUnsureLabels(source.type, draft) || (engine === 'mysql' && sql.match(BEYOND_BMP));
  const leftOut =
    whyNone(draft) ?? (isUnsure ? "MySQL's catalog has a question mark for an emoji in a label." : undefined);
  return [{ name: `${draft.source.name}_${wanted.name}_labels`, condition: { sql }, ...(leftOut && { leftOut }) }];
}

/** `from` and `place` are the table's or a partition's, at the source and at the target. */
function named(draft: Draft, checks: CheckStructure[], from: string, place: ObjectName): CheckStructure[] {
  const wasShared = keepsDialect(draft) && draft.from.variant !== 'mariadb';
  return checks.map((check) => ({ ...check, name: draft.names.give('check', check.name, from, place, wasShared) }));
}

export const carriedChecks = (draft: Draft, checks: CheckStructure[], from: string, place: ObjectName) =>
  named(
    draft,
    checks.map((check) => carriedCheck(draft, check)),
    from,
    place,
  );

export function wantedChecks(draft: Draft): CheckStructure[] {
  const { source, table, copied } = draft;
  const labels = [...copied.values()].flatMap((column) => labelCheck(draft, column));
  return [...carriedChecks(draft, source.checks, source.name, table), ...named(draft, labels, source.name, table)];
}
