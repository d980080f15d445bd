// Sorts what has been read in bulk by table, without reading it.

import { copyBytes } from '../general/bytes.ts';
import { getOrMake } from '../general/collections.ts';
import type { Bulk, ChangeForm } from '../model/changes/bulk.ts';
import { RUN, RUN_WIDTH } from '../model/changes/bulk.ts';
import type { LoggedBulk, LoggedTable } from '../ports/change-log.ts';

/** One table's changes. Its lines stay where they were read until they are copied into their message. */
export class Share {
  private readonly numbers = new Map<ChangeForm, number>();
  /** Of each stretch of lines: its buffer, and where it begins and ends in that. */
  private readonly sources: Buffer[] = [];
  private readonly bounds: number[] = [];
  private filled = 0;
  runs = new Uint32Array(0);
  runCount = 0;
  count = 0;
  bytes = 0;

  get forms(): ChangeForm[] {
    return [...this.numbers.keys()];
  }

  add({ forms, runs, lines }: Bulk, at: number, start: number, index: number): void {
    const { runs: own, filled, numbers, sources, bounds } = this;
    const form = forms[runs[at + RUN.form] as number] as ChangeForm;
    if (!numbers.has(form)) numbers.set(form, numbers.size);
    for (let field = 0; field < RUN_WIDTH; field++) own[filled + field] = runs[at + field] as number;
    own[filled + RUN.form] = numbers.get(form) as number;
    own[filled + RUN.index] = index;
    this.filled += RUN_WIDTH;
    const end = start + (runs[at + RUN.bytes] as number);
    if (sources.at(-1) === lines && bounds.at(-1) === start) bounds[bounds.length - 1] = end;
    else {
      sources.push(lines);
      bounds.push(start, end);
    }
  }

  copyLines(to: Buffer, start: number): void {
    const { sources, bounds } = this;
    for (let at = 0, end = start; at < sources.length; at++)
      end = copyBytes(sources[at] as Buffer, bounds[2 * at] as number, bounds[2 * at + 1] as number, to, end);
  }
}

/** Each change keeps its index among all. Those of a table for which `idOf` has nothing are left out. */
export function bulksByTable(
  bulks: LoggedBulk[],
  idOf: (table: LoggedTable) => string | undefined,
): Map<string, Share> {
  const shares = new Map<string, Share>();
  const routes = bulks.map(({ tables, runs }) => {
    const route = tables.map(idOf).map((id) => (id === undefined ? id : getOrMake(shares, id, () => new Share())));
    for (let at = 0; at < runs.length; at += RUN_WIDTH) {
      const share = route[runs[at + RUN.form] as number];
      if (!share) continue;
      share.runCount++;
      share.bytes += runs[at + RUN.bytes] as number;
      share.count += runs[at + RUN.count] as number;
    }
    return route;
  });
  for (const share of shares.values()) share.runs = new Uint32Array(share.runCount * RUN_WIDTH);
  let index = 0;
  for (const [number, bulk] of bulks.entries()) {
    const [{ runs }, route] = [bulk, routes[number] as (Share | undefined)[]];
    for (let at = 0, start = 0; at < runs.length; start += runs[at + RUN.bytes] as number, at += RUN_WIDTH) {
      const share = route[runs[at + RUN.form] as number];
      if (!share) continue;
      share.add(bulk, at, start, index);
      index += runs[at + RUN.count] as number;
    }
  }
  return new Map([...shares].filter(([, { count }]) => count > 0));
}
