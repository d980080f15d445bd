// What a MySQL statement that Canal, Maxwell or Debezium passes on means for the tables that it names.
import type { Change } from '../../model/changes/change.ts';
import type { StatementEffect, TableName } from '../../model/schema/mysql-statement.ts';
import { effectsOf } from '../../model/schema/mysql-statement.ts';
import { noticesOf, noticesOfCopies } from '../../model/schema/statement-notices.ts';
import type { SchemaNotice } from '../../model/schema/structure.ts';
import { isCopyOf } from '../../model/schema/working-tables.ts';
import type { Decoded } from './format.ts';

type Place = Pick<Decoded, 'schema' | 'table'>;
type Rename = Extract<StatementEffect, { kind: 'rename' }>;

const KEYLESS = 'The source table lost its primary key, so two of its rows can become one.';

function pushedNotices(effect: StatementEffect): SchemaNotice[] {
  switch (effect.kind) {
    case 'drop':
      return [{ kind: 'drop-table' }];
    case 'create':
      return [{ kind: 'created' }];
    case 'key': {
      const { primaryKey } = effect;
      return [primaryKey.length > 0 ? { kind: 'key', primaryKey } : { kind: 'drift', reason: KEYLESS }];
    }
    default:
      return noticesOf(effect);
  }
}

const changesOf = (effect: StatementEffect): Change[] =>
  effect.kind === 'truncate' ? [{ op: 'truncate' }] : pushedNotices(effect).map((notice) => ({ op: 'schema', notice }));

const toldTo = (table: TableName, notice: SchemaNotice, { schema }: Place): Decoded => ({
  schema: table.schema ?? schema,
  table: table.name,
  changes: [{ op: 'schema', notice }],
});

/** One statement may pass a name through several tables, and only where each ends up counts. */
function ofRenames(all: Rename[], own: Rename[], { schema }: Place): Decoded[] {
  const nameOf = (table: TableName) => `${table.schema ?? schema}.${table.name}`;
  const formerNames = new Map<string, string | null>();
  for (const { table, to } of all) {
    formerNames.set(nameOf(to), formerNames.get(nameOf(table)) ?? nameOf(table));
    formerNames.set(nameOf(table), null);
  }
  const told = (table: TableName, notice: SchemaNotice) => toldTo(table, notice, { schema });
  return own.flatMap(({ table, to }) => {
    const by = formerNames.get(nameOf(to));
    const isSwap = by === nameOf(table) && isCopyOf(table.name, to.name);
    const arrival: SchemaNotice = isSwap
      ? { kind: 'swapped', copy: table.name, notices: [] }
      : { kind: 'replaced', by: by ?? undefined };
    return [
      ...(formerNames.get(nameOf(table)) === null ? [told(table, { kind: 'renamed', to: nameOf(to) })] : []),
      ...(by && by !== nameOf(to) ? [told(to, arrival)] : []),
    ];
  });
}

/** A statement comes once for each table that it names. `names` is the end of a rename by which this format names it. */
export function decodeDdl(sql: string, place: Place, names: 'table' | 'to'): Decoded {
  const effects = effectsOf(sql);
  const renames = effects.filter((effect) => effect.kind === 'rename');
  const named = renames.filter((rename) => rename[names].name === place.table);
  const ofTables = effects.filter((effect) => 'table' in effect);
  const isOwn = ({ table }: { table: TableName }) => table.name.toLowerCase() === place.table?.toLowerCase();
  const own = ofTables.filter(isOwn);
  // Of an exchange, or of an alteration that also renames, only one name is in the record.
  const others = ofTables.filter((effect) => !own.includes(effect) && (effect.kind !== 'drop' || own.length === 0));
  return {
    ...place,
    changes: own.flatMap(changesOf),
    elsewhere: [
      ...others.map((effect) => ({
        schema: effect.table.schema ?? place.schema,
        table: effect.table.name,
        changes: changesOf(effect),
      })),
      ...noticesOfCopies(effects, pushedNotices).map(({ table, notice }) => toldTo(table, notice, place)),
      ...ofRenames(renames, named.length > 0 ? named : renames, place),
    ],
  };
}
