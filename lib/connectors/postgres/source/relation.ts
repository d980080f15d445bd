import { isDeepStrictEqual } from 'node:util';
import { getOrMake } from '../../../general/collections.ts';
import type { ChangeForm, LineLayout } from '../../../model/changes/bulk.ts';
import type { RowChange } from '../../../model/changes/change.ts';
import type { SchemaNotice, SourceColumn } from '../../../model/schema/structure.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import { postgresReader } from '../../../model/values/postgres-output.ts';
import type { LoggedTable } from '../../../ports/change-log.ts';
import type { PostgresTable } from '../catalog.ts';
import { postgresType } from '../types.ts';
import type { RelationMessage } from './pgoutput.ts';

/** The built-in types whose text is not Rowkeeper's. */
const NAMES_BY_OID: Record<number, string> = { 16: 'bool', 17: 'bytea', 790: 'money' };
const FIRST_USER_OID = 16384;

function primaryKeyOf({ identifiesByKey, columns }: RelationMessage, current: PostgresTable | undefined) {
  if (identifiesByKey) return columns.filter(({ isIdentity }) => isIdentity).map(({ name }) => name);
  // A key on columns that the message lacks is newer than it, and a later description will tell of it.
  const isDescribed = current?.primaryKey.every((name) => columns.some((column) => column.name === name));
  return isDescribed ? current?.primaryKey : undefined;
}

/** A table as the log last described it. */
export class Relation {
  readonly table: LoggedTable;
  readonly notice: SchemaNotice;
  /** By column: whether an old row has its value. */
  readonly identity: boolean[];
  private readonly structure: SourceColumn[];
  private readonly printedAs: (ColumnType | null)[];
  private readonly layouts = new Map<string, LineLayout>();
  private readonly forms = new Map<string, ChangeForm>();
  private readonly commonForms: Partial<Record<RowChange['op'], ChangeForm>>[] = [{}, {}];

  /** `current` is the catalogue's view, which may be newer. */
  constructor(
    private readonly message: RelationMessage,
    current: PostgresTable | undefined,
  ) {
    const { schema, table, columns } = message;
    const catalogued = new Map(
      current?.columns.map(({ name, type, nullable, number }) => [name, { name, type, nullable, id: number }]),
    );
    const structure: SourceColumn[] = columns.map(({ name }) => catalogued.get(name) ?? { name, nullable: true });
    this.structure = structure;
    this.table = { schema, name: table, identity: String(message.oid) };
    this.notice = { kind: 'columns', columns: structure, primaryKey: primaryKeyOf(message, current) };
    this.identity = columns.map(({ isIdentity }) => isIdentity);
    this.printedAs = columns.map(({ typeOid }, at) => {
      const type = typeOid < FIRST_USER_OID ? postgresType(NAMES_BY_OID[typeOid] ?? '', -1) : structure[at]?.type;
      return type && postgresReader(type) ? type : null;
    });
  }

  isSameAs(other: Relation): boolean {
    return isDeepStrictEqual([this.message, this.notice], [other.message, other.notice]);
  }

  /** `gaps` lists the columns that the row leaves out as unchanged. */
  private layoutOf(gaps: string, isOld: boolean): LineLayout {
    const left = gaps.split(',');
    const isKept = (_: unknown, at: number) => !left.includes(String(at)) && (!isOld || this.identity[at]);
    const kept = this.structure.filter(isKept);
    const isWhole = kept.length === this.structure.length;
    return getOrMake(this.layouts, isWhole ? '' : `${isOld} ${gaps}`, () => {
      const unchanged = this.structure.filter((column) => !kept.includes(column)).map(({ name }) => name);
      const [types, printedAs] = [kept.flatMap(({ type }) => type ?? []), this.printedAs.filter(isKept)];
      return {
        shape: { ...shapeOf(kept), ...(!isOld && !isWhole && { unchanged }) },
        ...(types.length === kept.length && { types }),
        ...(printedAs.some(Boolean) && { printedAs }),
      };
    });
  }

  private makeForm(op: RowChange['op'], oldGaps: string | undefined, gaps: string): ChangeForm {
    const before = oldGaps === undefined ? undefined : this.layoutOf(oldGaps, true);
    return op === 'delete' && before ? { op, row: before } : { op, row: this.layoutOf(gaps, false), before };
  }

  /** Without `oldGaps` the change has no old row. */
  formOf(op: RowChange['op'], oldGaps: string | undefined, gaps: string): ChangeForm {
    if (oldGaps || gaps)
      return getOrMake(this.forms, `${op} ${oldGaps} ${gaps}`, () => this.makeForm(op, oldGaps, gaps));
    const common = this.commonForms[oldGaps === undefined ? 0 : 1] as (typeof this.commonForms)[number];
    common[op] ??= this.makeForm(op, oldGaps, gaps);
    return common[op];
  }
}
