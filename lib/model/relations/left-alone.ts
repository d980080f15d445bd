// The tables that came later and could not join their task.

import { groupBy } from '../../general/collections.ts';
import type { TableProblem } from '../shared-problems.ts';
import { gathered, namedTables, toldOnce } from '../shared-problems.ts';

export interface LeftAlone {
  source: string;
  reason: string;
  /** Where it shares a problem: what is told of it. The first of the tables that share one tells it for all. */
  notices?: string[];
}

function notice(sources: string[], reason: string): string {
  const is = sources.length === 1 ? 'is' : 'are';
  return `${namedTables(sources)} ${is} new at the source, and ${is} not followed. ${reason}`;
}

export const leftAloneNotice = ({ source, reason }: LeftAlone) => notice([source], reason);

export const leftAloneNotices = (tables: LeftAlone[] = []) =>
  tables.flatMap((one) => one.notices ?? leftAloneNotice(one));

/** `problems` are by the table's source. Undefined for none. */
export function leftAloneWith(problems: Map<string, TableProblem[]>): LeftAlone[] | undefined {
  if (problems.size === 0) return undefined;
  const told = [...groupBy(gathered(problems), ({ owners }) => JSON.stringify(owners)).values()].map((own) => ({
    sources: own[0]?.owners ?? [],
    reason: own.map(({ text }) => text).join(' '),
  }));
  const sharing = new Set(told.flatMap(({ sources }) => (sources.length > 1 ? sources : [])));
  const ledBy = groupBy(told, ({ sources }) => sources[0]);
  return [...problems].map(([source, own]) => ({
    source,
    reason: toldOnce(own).join(' '),
    ...(sharing.has(source) && {
      notices: (ledBy.get(source) ?? []).map(({ sources, reason }) => notice(sources, reason)),
    }),
  }));
}
