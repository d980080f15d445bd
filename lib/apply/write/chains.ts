// A row that is left out takes its children with it, and a delete that is left out keeps its row's parent. A check finds
// one link of such a chain an attempt, so a long one is followed here. Later checks find whatever this misses.

import { getOrMake, groupBy, memoized } from '../../general/collections.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { rowFrom, valuesIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';
import { byMapper, hasChildren, lacksParent } from './attempt.ts';
import type { ReferenceCheck, RowsBefore } from './references.ts';

/** A key's rows in this batch: as it was found, and after each entry that stands. */
interface History {
  mapper: Mapper;
  versions: { entry?: Entry; row: Row | undefined }[];
}

function historiesOf(mapper: Mapper, entries: Entry[], before: RowsBefore): History[] {
  return [...groupBy(entries, ({ key }) => key)].map(([key, own]) => {
    const versions: History['versions'] = [{ row: before.get(key) }];
    for (const entry of own) {
      const { op, columns, values } = entry.write as Write;
      versions.push({
        entry,
        row: op === 'delete' ? undefined : { ...versions.at(-1)?.row, ...rowFrom(columns, values) },
      });
    }
    return { mapper, versions };
  });
}

/** Adds to `offenders` the entries that cannot stand without them. */
export function followChains(
  { tables, rejections }: Attempt,
  entries: Entry[],
  { before, isJudged }: Pick<ReferenceCheck, 'before' | 'isJudged'>,
  offenders: Map<Entry, Rejection>,
): void {
  const standing = entries.filter((entry) => entry.keyValues && entry.write && !rejections.has(entry));
  const histories = [...byMapper(standing)].flatMap(([mapper, own]) =>
    historiesOf(mapper, own, before.get(mapper) ?? new Map()),
  );
  const linksOf = memoized((mapper: Mapper) => {
    const { from, to } = tables.linksOf(mapper.table);
    return {
      from: from.filter((link) => isJudged(link) && !link.isPartial),
      to: to.filter((link) => isJudged(link) && !link.isPartial),
    };
  });
  const nameOf = ({ child, key }: Link, row: Row | undefined, columns: string[]) => {
    const values = valuesIn(row ?? {}, columns);
    return values.includes(null) ? undefined : `${child.name} ${key.name} ${JSON.stringify(values)}`;
  };
  const lastOf = ({ versions }: History) => versions.at(-1) as History['versions'][number];
  const [children, formerParents] = [new Map<string | undefined, History[]>(), new Map<string | undefined, History>()];
  for (const history of histories) {
    const { from, to } = linksOf(history.mapper);
    for (const link of from)
      getOrMake(children, nameOf(link, lastOf(history).row, link.columns), () => []).push(history);
    for (const link of to) formerParents.set(nameOf(link, history.versions[0]?.row, link.parentColumns), history);
  }
  const queue = histories.filter((history) => offenders.has(lastOf(history).entry as Entry));
  function leaveOut(history: History, rejection: Rejection): void {
    const { entry } = lastOf(history);
    if (!entry || offenders.has(entry)) return;
    offenders.set(entry, rejection);
    queue.push(history);
  }
  for (const history of queue) {
    const [lost, { row }] = [history.versions.pop()?.row, lastOf(history)];
    const { from, to } = linksOf(history.mapper);
    for (const link of to) {
      const name = nameOf(link, lost, link.parentColumns);
      if (!name || name === nameOf(link, row, link.parentColumns) || formerParents.has(name)) continue;
      for (const child of children.get(name) ?? [])
        if (nameOf(link, lastOf(child).row, link.columns) === name) leaveOut(child, lacksParent(link));
    }
    for (const link of from) {
      const parent = formerParents.get(nameOf(link, row, link.columns) ?? '');
      if (parent && !lastOf(parent).row) leaveOut(parent, hasChildren(link));
    }
  }
}
