// The source's foreign keys whose actions its feed leaves out, as the writer needs them.

import { groupBy } from '../../general/collections.ts';
import { followsTables } from '../definition/definition.ts';
import { type AddedKey, hasAction } from '../schema/foreign-keys.ts';
import type { SourceTable } from '../schema/structure.ts';
import { targetNameOf } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { CascadeGraph, RowEvent } from './cascades.ts';
import { looseCollationOf, unfollowed } from './cascades.ts';
import type { Plan } from './plan.ts';
import type { Catalogues } from './relate.ts';
import type { LostCascade, SourceKey } from './relations.ts';

const spelt = ({ columns, parent, parentColumns, onDelete, onUpdate }: SourceKey) =>
  parent + JSON.stringify([columns, parentColumns, onDelete, onUpdate]).toLowerCase();

const twinIn = (keys: SourceKey[], key: SourceKey) => keys.find((other) => spelt(other) === spelt(key));

/**
 * Changes from before a key was added or dropped may still be on their way, so a dropped one is kept. So is one that
 * was `added` and dropped between two looks.
 */
function withHistory(
  found: SourceKey[],
  known: SourceKey[] | undefined,
  added: AddedKey[],
  doubtedUntil: string,
): SourceKey[] {
  if (!known) return found;
  const standing = known.filter(({ isDropped }) => !isDropped);
  const missed = added
    .filter((key) => key.addedAt > (twinIn(known, key)?.addedAt ?? ''))
    .map(({ child: _, ...key }) => key);
  const gone = [...known.filter((key) => !twinIn(missed, key)), ...missed].filter((key) => !twinIn(found, key));
  return [
    ...found.map((key) => twinIn(standing, key) ?? { ...key, doubtedUntil }),
    ...gone.map((key: SourceKey): SourceKey => (key.isDropped ? key : { ...key, doubtedUntil, isDropped: true })),
  ];
}

const actingOn = ({ name, foreignKeys = [] }: Partial<SourceTable> = {}) =>
  foreignKeys.filter((key) => key.child === name && hasAction(key));

/** By the child's id. */
export function sourceKeysOf(
  { definition, tables, relations }: Plan,
  { source, watermark, added }: Catalogues,
): Map<string, SourceKey[]> {
  const ids = new Map(tables.map((table) => [source.get(table.source)?.name, table.id]));
  const planned = new Set(tables.map(({ id }) => id));
  const keysOf = (table: PlannedTable) =>
    actingOn(source.get(table.source)).flatMap(({ name, columns, parent, parentColumns, onDelete, onUpdate }) => {
      const id = ids.get(parent);
      return id ? [{ name, columns, parentColumns, onDelete, onUpdate, parent: id }] : [];
    });
  const knownOf = (id: string) => relations?.byTable[id]?.sourceKeys.filter(({ parent }) => planned.has(parent));
  // A table that the source lacks may only have a new name, under which its keys still act.
  const missing = new Set(
    followsTables(definition) ? tables.flatMap((one) => (source.has(one.source) ? [] : one.id)) : [],
  );
  const unseenOf = (id: string) =>
    knownOf(id)?.filter(({ parent, isDropped }) => !isDropped && (missing.has(id) || missing.has(parent))) ?? [];
  const addedTo = (id: string) => added.filter(({ child, parent }) => child === id && planned.has(parent));
  return new Map(
    tables.map((table) => [
      table.id,
      withHistory([...keysOf(table), ...unseenOf(table.id)], knownOf(table.id), addedTo(table.id), watermark),
    ]),
  );
}

export function collationsOf(table: Partial<SourceTable> = {}): Record<string, string> {
  const referring = actingOn(table).flatMap((key) => key.columns);
  return Object.fromEntries(
    (table.columns ?? []).flatMap(({ name, type }) => {
      const collation = referring.includes(name) && looseCollationOf(type);
      return collation ? [[name, collation]] : [];
    }),
  );
}

/** By the parent's id. Where Rowkeeper reads the log, its reader sees these cascades and tells their tables itself. */
export function lostCascadesOf({ tables }: Plan, { source }: Catalogues): Map<string, LostCascade[]> {
  const byName = new Map(tables.map((table) => [source.get(table.source)?.name, table]));
  const keys = groupBy([...source.values()].flatMap(actingOn), ({ parent }) => parent);
  const graph: CascadeGraph = {
    keysTo: (name) => keys.get(name) ?? [],
    rulesOf: (name) => byName.get(name),
    canFindRows: () => true,
  };
  function lostFrom(table: PlannedTable): LostCascade[] {
    const { name = '', primaryKey = [] } = source.get(table.source) ?? {};
    const events: RowEvent[] = ['delete', ...graph.keysTo(name).map(({ parentColumns }) => parentColumns)];
    return events.flatMap((event) =>
      unfollowed(graph, name, primaryKey, event).map((one) => ({
        event: event === 'delete' ? event : event.map((column) => targetNameOf(table, column)),
        table: byName.get(one.kind === 'lost' ? one.table : one.key.child)?.id as string,
        through: one.kind === 'lost' ? one.through : one.key.name,
      })),
    );
  }
  return new Map(tables.map((table) => [table.id, lostFrom(table)]));
}
