// A wanted table's partitions, which move with it.

import { columnsOf, withColumnsRenamed } from '../expressions/columns.ts';
import { tokenize } from '../expressions/tokens.ts';
import type { Partitioning, PartitionStructure } from './structure.ts';
import { carriedChecks } from './wanted-checks.ts';
import { BARE, copiedColumn, crossesEngines, type Draft, isBare, whyAltered } from './wanted-draft.ts';
import { carriedForeignKeys, type ParentOf } from './wanted-foreign-keys.ts';
import { carriedIndexes, namedIndexes } from './wanted-indexes.ts';

const everyLevel = (partitioning: Partitioning | undefined): Partitioning[] =>
  partitioning ? [partitioning, ...partitioning.partitions.flatMap((one) => everyLevel(one.partitioning))] : [];

/** MySQL prints some of them without their quotes. */
function columnsIn(draft: Draft, by: string): string[] {
  if (draft.from.engine === 'postgres') return columnsOf(by, 'postgres');
  const words = new Set(tokenize(by, 'mysql').map(({ value }) => value.toLowerCase()));
  return draft.source.columns.map(({ name }) => name).filter((name) => words.has(name.toLowerCase()));
}

function whyLeftOut(draft: Draft, { by }: Partitioning): string | undefined {
  const { table, source, to } = draft;
  if (isBare(draft)) return BARE;
  if (crossesEngines(draft) || to.variant === 'gaussdb') return 'The target partitions its tables otherwise.';
  if (draft.planned.grouped) return 'The other tables of a group may have rows that none of its partitions takes.';
  const names = columnsIn(draft, by);
  const why = whyAltered(draft, names) ?? draft.needs.whyLacking(by, source.needs);
  if (why) return why;
  for (const { source, wanted, nullsZeroDates } of names.flatMap((name) => copiedColumn(draft, name) ?? [])) {
    if (table.primaryKey.length > 0 && !table.primaryKey.includes(wanted.name))
      return `The key would have to include "${source.name}".`;
    const isUnquoted = to.engine === 'mysql' && !columnsOf(by, 'mysql').includes(source.name);
    const isRenamed = isUnquoted && wanted.name.toLowerCase() !== source.name.toLowerCase();
    if (isRenamed || nullsZeroDates || source.type.kind !== wanted.type.kind || source.collation !== wanted.collation)
      return `"${source.name}" is not the same at the target.`;
  }
  const isComputed = to.engine === 'postgres' && /\(.*\(/s.test(by);
  return isComputed && table.primaryKey.length > 0
    ? 'A table that is partitioned by an expression can have no key.'
    : undefined;
}

export function wantedPartitioning(draft: Draft, parentOf: ParentOf): Partitioning | undefined {
  const { source, table, names, to } = draft;
  if (!source.partitioning) return undefined;
  const leftOut = everyLevel(source.partitioning)
    .map((level) => whyLeftOut(draft, level))
    .find(Boolean);
  if (leftOut) return { by: source.partitioning.by, partitions: [], leftOut };

  function placeOf({ schema, name }: PartitionStructure, actual: PartitionStructure | undefined) {
    if (to.engine === 'mysql') return { schema: table.schema, name };
    if (actual) return { schema: actual.schema, name: actual.name };
    const moved = table.schema === source.schema ? schema : table.schema;
    return {
      schema: moved,
      name: names.give('relation', name, source.name, { schema: moved, name: table.name }, true),
    };
  }

  function moved({ by, partitions }: Partitioning, actual: Partitioning | undefined): Partitioning {
    const present = new Map(actual?.partitions.map((one) => [one.bounds, one]));
    return {
      by: withColumnsRenamed(by, to.engine, (name) => copiedColumn(draft, name)?.wanted.name ?? name),
      partitions: partitions.map((one) => {
        const { name, bounds, partitioning, indexes, checks, foreignKeys } = one;
        const place = placeOf(one, present.get(bounds));
        return {
          ...place,
          bounds,
          partitioning: partitioning && moved(partitioning, present.get(bounds)?.partitioning),
          indexes: indexes && namedIndexes(draft, carriedIndexes(draft, indexes), name, place),
          checks: checks && carriedChecks(draft, checks, name, place),
          foreignKeys: foreignKeys && carriedForeignKeys(draft, foreignKeys, name, place, parentOf),
        };
      }),
    };
  }
  return moved(source.partitioning, draft.actual?.partitioning);
}

export const partitionsOf = (partitioning: Partitioning | undefined) =>
  everyLevel(partitioning).flatMap(({ partitions }) => partitions);
