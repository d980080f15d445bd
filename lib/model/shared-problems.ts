// One missing grant is a problem of every table. It is told once, with its tables and a remedy for all of them.

import { groupBy, unique } from '../general/collections.ts';
import { plural, shorten } from '../general/text.ts';

const MOST_NAMED = 10;

interface Subject {
  name: string;
  /** As a statement names it, if that differs. */
  sql?: string;
}

/** The tables that have a problem, as its text needs them. */
export interface Subjects {
  named: string;
  sql: string[];
  /** The words for one table, or those for several. */
  say(one: string, several: string): string;
}

export interface SharedProblem {
  table: Subject;
  tell(tables: Subjects): string;
}

/** A plain text is shared only by the tables that have the very same. */
export type TableProblem = string | SharedProblem;

/** Problems are one if `tell` gives the same text for the same several tables. */
export const shared = ({ name, sql }: Subject, tell: SharedProblem['tell']): SharedProblem => ({
  table: { name, sql },
  tell,
});

export function namedTables(names: string[]): string {
  if (names.length <= MOST_NAMED) return names.join(', ');
  return `${plural(names.length, 'table')} (${names.slice(0, MOST_NAMED).join(', ')} and ${names.length - MOST_NAMED} more)`;
}

function subjectsOf(tables: Subject[]): Subjects {
  const names = unique(tables.map(({ name }) => name));
  return {
    named: namedTables(names),
    sql: unique(tables.map(({ name, sql = name }) => sql)),
    say: (one, several) => (names.length === 1 ? one : several),
  };
}

const ANY_SEVERAL = subjectsOf([{ name: 'a' }, { name: 'b' }]);

const kindOf = (problem: TableProblem) => (typeof problem === 'string' ? problem : problem.tell(ANY_SEVERAL));

function textOf(alike: TableProblem[]): string {
  const first = alike[0] as TableProblem;
  if (typeof first === 'string') return first;
  return first.tell(subjectsOf(alike.flatMap((one) => (typeof one === 'string' ? [] : one.table))));
}

/** Each problem once, in order of first appearance, with all that have it. */
export function gathered<Owner>(byOwner: Iterable<[Owner, TableProblem[]]>): { text: string; owners: Owner[] }[] {
  const all = [...byOwner].flatMap(([owner, problems]) => problems.map((problem) => ({ owner, problem })));
  return [...groupBy(all, ({ problem }) => kindOf(problem)).values()].map((alike) => ({
    text: textOf(alike.map(({ problem }) => problem)),
    owners: unique(alike.map(({ owner }) => owner)),
  }));
}

export const toldOnce = (problems: TableProblem[]) => [...groupBy(problems, kindOf).values()].map(textOf);

export const toldAlone = (problem: TableProblem) => textOf([problem]);

/** A statement for 1,000 tables fits, and the whole fits one stored item in any script. */
const MOST_CHARACTERS = 80_000;

/** The first of them, each whole where that can be, since a statement that is cut short cannot be run. */
export function firstOf(texts: string[], most: number, noun: string): string[] {
  let room = MOST_CHARACTERS;
  const kept = texts.slice(0, most).flatMap((text, at) => {
    if (at > 0 && text.length > room) return [];
    room -= text.length;
    return shorten(text, MOST_CHARACTERS);
  });
  return kept.length < texts.length ? [...kept, `And ${plural(texts.length - kept.length, `more ${noun}`)}.`] : kept;
}
