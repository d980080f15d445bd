import type { Alteration } from '../model/structure/alterations.ts';
import type { Dialect, Structure } from '../model/structure/structure.ts';

/** The target would not run a statement. A failure of the connection is thrown as a TargetFailure instead. */
export interface Refusal {
  kind: 'refused';
  sql: string;
  /** The database's own words, without any row's values. */
  message: string;
  /** It only waited too long for a lock. */
  isLocked: boolean;
}

export type Build =
  | { kind: 'done' }
  /** The database goes on with it, whoever began it. `share` is from 0 to 1, where the engine tells. */
  | { kind: 'running'; share?: number }
  | Refusal;

/** Reads a source's or a target's structure. It fails as the one that it reads. */
export interface StructureReader {
  /** In a fixed number of queries, for any number of tables, none too. */
  read(names: string[]): Promise<Structure>;
}

/** No text from a catalog ever becomes a statement of its own. */
export interface StructureEditor extends StructureReader {
  /** A statement that alters a column states all of it anew, and so undoes another that was spelt from the same column. */
  restatesColumns?: boolean;
  /** As an operator would run them, one after the other, each with its semicolon. It asks the database nothing. */
  statementsFor(alteration: Alteration, dialect: Dialect): string[];
  /**
   * Makes them in order, all or none where the engine can. One that has been made already, also by someone else at the
   * same moment, is no failure. It waits a few seconds at most for a lock, so that the target's readers do not queue behind it.
   */
  alter(alterations: Alteration[], dialect: Dialect): Promise<{ kind: 'done' } | Refusal>;
  /**
   * For an alteration that may read the whole table: an index, a check, a foreign key, NOT NULL or a new type. Writes go
   * on meanwhile where the engine allows. After `waitMs` it leaves the database to go on alone, and is called again, by any
   * process, until that is done. It never runs twice at once for a table, and leaves nothing of a build that failed.
   */
  build(alteration: Alteration, dialect: Dialect, waitMs: number): Promise<Build>;
}
