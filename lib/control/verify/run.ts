// One verify, as it is stored between steps. Any step can run again from the last save.

import { sum } from '../../general/collections.ts';
import type { Tally, VerifyRequest } from '../../model/state/verification.ts';
import { NO_FINDINGS } from '../../model/state/verification.ts';
import type { Found, Suspect } from './compare.ts';
import type { Position } from './scan.ts';

export interface TableRun {
  id: string;
  source: string;
  estimate: number;
  position: Position;
  /**
   * Its `driftedAt` before its scan began. Drift that is newer may be about rows that the scan had passed. With the
   * verifier's own time here, a clock that ran ahead of the writer's would clear such drift.
   */
  since?: number;
  /** The same fields of its record, before its scan began. */
  unverifiedAt?: number;
  movedAt?: number;
  /** Of its pair, from the first step on. */
  signature?: string;
  isBag?: boolean;
  findings: Tally;
  /** Keys that wait for their second look. */
  suspects: Suspect[];
  /**
   * The differences that this pass of a repair has left or may have left, and their keys unless the table must be scanned
   * again. `unmendable` counts those among them that are only in computed columns.
   */
  left: { count: number; unmendable?: number; keys?: Suspect[] };
  /** Rows that differed at every look, and kept changing. */
  unknown?: number;
  /** A row has differed that a dirty row accounted for. */
  hadDirty?: true;
  /** A row has changed its key since its scan began, and taken values along. */
  hasMoved?: boolean;
  /** Rows that a repair has made dirty. */
  rejected: number;
  /** Why it had stopped, if a repair has let it go on. */
  gap?: string;
  /** Why it could not be verified. */
  error?: string;
  /** Why its writer could not repair it. */
  repairError?: string;
}

/** One table's share of the suspects, which get their second look together. */
export interface SuspectSet {
  table: string;
  suspects: Suspect[];
  /** `place` is among the suspects. `state` is read for a repair, unless that `isPutOff`. */
  found: (Found & { place: number; state?: string; isPutOff?: boolean })[];
  /** The places of those that the second look has not settled. */
  unknown?: number[];
}

/**
 * Only the `first` pass counts differences. A repair goes `again` through what it has left for as long as that gets
 * less, then `insists`, and last `checks` what is left for good.
 */
export type RepairRound = 'first' | 'again' | 'insists' | 'checks';

export type StageName =
  | 'begin'
  | 'scan'
  | 'begin-watch'
  | 'await-watch'
  | 'first-look'
  | 'settle'
  | 'catch-up'
  | 'second-look'
  | 'record'
  | 'read-states'
  | 'send-repair'
  | 'await-repair'
  | 'recheck'
  | 'finish';

export interface Stage {
  name: StageName | 'over';
  since: number;
  /** How many sets of suspects it is done with. */
  at: number;
  /** For `catch-up`. */
  awaits?: { watermark: string; next: StageName; tables?: string[] };
}

export interface Run {
  operation: string;
  purpose: VerifyRequest['purpose'];
  afterCutover?: VerifyRequest['afterCutover'];
  seed: number;
  /** Parents before their children. */
  tables: TableRun[];
  stage: Stage;
  pass: RepairRound;
  /** How many differences the pass before this one left. */
  leftBefore: number;
  /** The batch of suspects in hand, by table. */
  suspectSets: SuspectSet[];
  /** Numbers the watches. */
  batch: number;
  /** How many differences are stored. */
  kept: number;
  /** Steps in a row that a database has failed. */
  failures: number;
  /** Invocations in a row that ran out of time or memory within one step. */
  deaths: number;
}

export const tableOf = (run: Run, id: string) => run.tables.find((table) => table.id === id) as TableRun;

export const openTablesOf = ({ tables }: Run) => tables.filter(({ error }) => !error);

export const nextToScan = (run: Run) => openTablesOf(run).find(({ position }) => position.kind !== 'end');

export function totalOf({ tables }: Run): Tally {
  const total = (name: keyof Tally) => [name, sum(tables.map(({ findings }) => findings[name]))];
  return Object.fromEntries((Object.keys(NO_FINDINGS) as (keyof Tally)[]).map(total));
}

/** `next` begins a stage, also where that is the one in hand. */
export type Step = { kind: 'worked' | 'waiting' } | { kind: 'next'; stage: Stage['name']; awaits?: Stage['awaits'] };
export const WORKED: Step = { kind: 'worked' };
export const WAITING: Step = { kind: 'waiting' };
export const nextStage = (stage: Stage['name']): Step => ({ kind: 'next', stage });
