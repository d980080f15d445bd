// What a task notes of its target tables, so that another task can tell that it writes the same without asking its database.

import { exactAddressOf } from '../definition/address.ts';
import { splitName, unquotedName } from '../schema/names.ts';
import type { TableDescription } from '../schema/target-table.ts';
import type { Plan } from './plan.ts';

export interface KnownTargets {
  /** Where they were seen. They say nothing of a target that has moved since. */
  address: string;
  /** As in `TableLocation`. */
  database?: string;
  /** Each table's `target` with its qualified name. One that was never seen is left out. */
  names: [target: string, name: string][];
}

export const knownTargetsOf = ({ targets, definition }: Plan) =>
  targets?.address === exactAddressOf(definition.target) ? targets : undefined;

export const databaseOf = (described: Iterable<TableDescription>) =>
  [...described].find(({ location }) => location?.database)?.location?.database;

/** `described` is by the tables' `target`. */
export function withKnownTargets(plan: Plan, described: Map<string, TableDescription>): Plan {
  const old = knownTargetsOf(plan);
  const oldNames = new Map(old?.names);
  const names = new Map<string, string>();
  for (const { target } of plan.tables) {
    const name = described.get(target)?.name ?? oldNames.get(target);
    if (name) names.set(target, name);
  }
  const database = databaseOf(described.values()) ?? old?.database;
  const address = exactAddressOf(plan.definition.target);
  return { ...plan, targets: { address, ...(database && { database }), names: [...names] } };
}

export function unseenTargets(plan: Plan): string[] {
  const seen = new Map(knownTargetsOf(plan)?.names);
  return plan.tables.map(({ target }) => target).filter((target) => !seen.has(target));
}

/** Answers a test of whether the plan writes a table of its own database. A target that was never seen counts as any that it could name. */
export function writesTable(plan: Plan): (table: Pick<TableDescription, 'name' | 'location'>) => boolean {
  const names = new Map(knownTargetsOf(plan)?.names);
  const seen = new Set(plan.tables.flatMap(({ target }) => [target, names.get(target) ?? target]));
  const unseen = new Set(unseenTargets(plan).map((target) => unquotedName(target).toLowerCase()));
  const isWritten = (name: string) =>
    seen.has(name) || unseen.has(name.toLowerCase()) || unseen.has(splitName(name).table.toLowerCase());
  return ({ name, location }) => (location?.overlaps ?? [name]).some(isWritten);
}
