// Where a step's changes must go on in another transaction.

import type { RowChange } from '../../model/changes/change.ts';
import { reachOf, relationsOf } from '../../model/relations/relations.ts';
import type { Task } from '../../model/state/task.ts';
import type { Entry } from './entries.ts';
import type { Mapper } from './mapping.ts';
import { leavesOut, mayHaveMoved } from './resolve.ts';

interface Part {
  mapper: Mapper;
  entries: Entry[];
}

/** Within a transaction, each write of a row walks all its earlier versions, so the time would grow with the square. */
const MOST_WRITES_A_KEY = 1000;

function hotKeyAt({ entries, mapper }: Part): number[] {
  if (entries.length <= MOST_WRITES_A_KEY) return [];
  const writes = new Map<string, number>();
  const hot = entries.find(({ key, change }) => {
    // The target leaves out the writes that are overtaken.
    if (!mapper.table.isOrdered && change.op !== 'delete') return false;
    const earlier = writes.get(key) ?? 0;
    writes.set(key, earlier + 1);
    return earlier === MOST_WRITES_A_KEY;
  });
  return hot ? [hot.place] : [];
}

/** The places of the changes that may set off a foreign-key action on the table, in order. */
function actionsOn(task: Task, { planned }: Mapper, parts: Part[]): number[] {
  const above = parts.filter(
    ({
      mapper: {
        planned: { id },
      },
    }) => id === planned.id || reachOf(task, id).includes(planned.id),
  );
  return above
    .flatMap(({ mapper, entries }) => {
      const { referred } = relationsOf(task, mapper.planned.id);
      const mayRekey = referred.some(({ isKey }) => !isKey);
      return referred.length > 0
        ? entries.filter(({ change }) => change.op === 'delete' || (mayRekey && change.op === 'update'))
        : [];
    })
    .map(({ place }) => place)
    .sort((a, b) => a - b);
}

/**
 * An update takes the columns that it leaves out from its key's earlier change, or from the row as the step found it.
 * If a parent's key change came between, it would write the reference back that the target's cascade has just replaced.
 * And a key change would not find its row, if the cascade has only now given it its old key.
 */
function outdatedBaseAt(task: Task, { mapper, entries }: Part, parts: Part[]): number[] {
  const acting = relationsOf(task, mapper.planned.id).asReplica ? [] : mapper.actedOn;
  const actions = acting.length > 0 ? actionsOn(task, mapper, parts) : [];
  if (actions.length === 0) return [];
  const mayBeOutdated = (entry: Entry) => {
    const change = entry.change as RowChange;
    if (entry.movedFrom && mayHaveMoved(mapper)) return leavesOut(mapper, change);
    const { isWhole, columns } = mapper.layoutOf(change.shape);
    return !isWhole && acting.some((name) => !columns.includes(name));
  };
  const changedAt = new Map<string, number>();
  let passed = 0;
  for (const entry of entries) {
    const { key, place, change, movedFrom, movesTo } = entry;
    while ((actions[passed] ?? place) < place) passed++;
    const baseAt = movedFrom ? 0 : changedAt.get(key);
    if (change.op === 'update' && baseAt !== undefined && baseAt <= (actions[passed - 1] ?? -1) && mayBeOutdated(entry))
      return [place];
    if (!movesTo && !changedAt.has(key)) changedAt.set(key, place);
  }
  return [];
}

/** The place of the first change that must wait for the next transaction, if any must. */
export function firstCut(task: Task, parts: Part[]): number | undefined {
  const places = parts.flatMap((part) => [...hotKeyAt(part), ...outdatedBaseAt(task, part, parts)]);
  return places.length > 0 ? Math.ceil(Math.min(...places)) : undefined;
}
