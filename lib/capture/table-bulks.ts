// Sorts what has been read in bulk by table, without reading it.

import { copyBytes } from '../general/bytes.ts';
import { getOrMake } from '../general/collections.ts';
import type { Bulk, ChangeForm } from '../model/changes/bulk.ts';
import { RUN, RUN_WIDTH } from '../model/changes/bulk.ts';
import type { LoggedBulk, LoggedTable } from '../ports/change-log.ts';

class Share {
  readonly forms = new Map<ChangeForm, number>();
  count = 0;
  runs = new Uint32Array(0);
  lines = Buffer.alloc(0);
  /** First what it needs, and then how far it has been filled. */
  numbers = 0;
  bytes = 0;

  allocate(): void {
    [this.runs, this.lines] = [new Uint32Array(this.numbers), Buffer.allocUnsafe(this.bytes)];
    [this.numbers, this.bytes] = [0, 0];
  }

  add({ forms, runs, lines }: Bulk, at: number, start: number, index: number): void {
    const [own, form, end] = [
      this.runs,
      forms[runs[at + RUN.form] as number] as ChangeForm,
      start + (runs[at + RUN.bytes] as number),
    ];
    for (let field = 0; field < RUN_WIDTH; field++) own[this.numbers + field] = runs[at + field] as number;
    own[this.numbers + RUN.form] = this.forms.get(form) ?? getOrMake(this.forms, form, () => this.forms.size);
    own[this.numbers + RUN.index] = index;
    this.numbers += RUN_WIDTH;
    this.bytes = copyBytes(lines, start, end, this.lines, this.bytes);
  }
}

/** Each change keeps its index among all. Those of a table for which `idOf` has nothing are left out. */
export function bulksByTable(
  bulks: LoggedBulk[],
  idOf: (table: LoggedTable) => string | undefined,
): Map<string, Bulk & { count: number }> {
  const shares = new Map<string, Share>();
  const routes = bulks.map(({ tables, runs }) => {
    const route = tables.map(idOf).map((id) => (id === undefined ? id : getOrMake(shares, id, () => new Share())));
    for (let at = 0; at < runs.length; at += RUN_WIDTH) {
      const share = route[runs[at + RUN.form] as number];
      if (!share) continue;
      share.numbers += RUN_WIDTH;
      share.bytes += runs[at + RUN.bytes] as number;
      share.count += runs[at + RUN.count] as number;
    }
    return route;
  });
  for (const share of shares.values()) share.allocate();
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
  const filled = [...shares].filter(([, { count }]) => count > 0);
  return new Map(
    filled.map(([id, { forms, runs, lines, count }]) => [id, { forms: [...forms.keys()], runs, lines, count }]),
  );
}
