// The tables that online schema tools make beside the one that they alter.
import { splitName } from './names.ts';

/** How gh-ost, pt-online-schema-change, Spirit, LHM, Meta's OnlineSchemaChange and pg-osc name their copies of a table. */
const WORKING_NAMES = [
  /^_(.+)_\d{14}_del$/,
  /^_+(.+)_(?:gho|ghc|ghk|del|new|old|chkpnt)$/,
  /^(?:lhmn|lhma(?:_\d+)+|__osc_(?:new|old|chg))_(.+)$/,
  /^pgosc_(?:op_table|at|st)_(.+?)(?:_[\da-f]{6})?$/,
];

/** The table that an online schema tool would be altering, if this is one of its working tables. */
export function alteredThrough(table: string): string | undefined {
  return WORKING_NAMES.map((pattern) => pattern.exec(table)?.[1]).find(Boolean);
}

/** The same, but only for the working table that is to take the table's place. */
export const copiedTable = (table: string) =>
  /_(gho|new)$|^(lhmn|__osc_new)_/.test(table) ? alteredThrough(table) : undefined;

/** A tool adds underscores until its copy's name is free, so those that the table's own name begins with are lost. */
export const isCopyOf = (copy: string, table: string) =>
  copiedTable(copy)?.toLowerCase() === table.toLowerCase().replace(/^_+/, '');

/** An online schema tool has moved the table aside, and its copy is about to take the name. */
export const isSetAside = (source: string, name: string) =>
  alteredThrough(splitName(name).table)?.toLowerCase() === splitName(source).table.toLowerCase();
