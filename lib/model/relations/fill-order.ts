// Orders tables so that parents are filled first, and breaks each cycle where that is easiest.

/** From easiest to hardest to load before its parent. */
export const FIRMNESS = ['nullable', 'deferrable', 'firm'] as const;

export interface Reference {
  child: string;
  parent: string;
  firmness: (typeof FIRMNESS)[number];
}

/** Every table that is left has a parent that is left, so following parents must come round. */
function cycleAmong(references: Reference[]): Reference[] {
  const byChild = new Map(references.map((reference) => [reference.child, reference]));
  const path: Reference[] = [];
  let next = references[0] as Reference;
  for (; !path.includes(next); next = byChild.get(next.parent) as Reference) path.push(next);
  return path.slice(path.indexOf(next));
}

/** `firmCycles` are those that no order and no deferring can load. */
export function fillOrder(ids: string[], references: Reference[]): { order: string[]; firmCycles: string[][] } {
  const order = new Set<string>();
  const firmCycles: string[][] = [];
  let waiting = references.filter(({ child, parent }) => child !== parent);
  while (order.size < ids.length) {
    const children = new Set(waiting.map(({ child }) => child));
    const ready = ids.filter((id) => !order.has(id) && !children.has(id));
    for (const id of ready) order.add(id);
    if (ready.length > 0) {
      waiting = waiting.filter(({ parent }) => !order.has(parent));
      continue;
    }
    const cycle = cycleAmong(waiting);
    const [weakest] = cycle.toSorted((a, b) => FIRMNESS.indexOf(a.firmness) - FIRMNESS.indexOf(b.firmness));
    if (weakest?.firmness === 'firm') firmCycles.push(cycle.map(({ child }) => child));
    waiting = waiting.filter((reference) => reference !== weakest);
  }
  return { order: [...order], firmCycles };
}
