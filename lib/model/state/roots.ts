// Pure: each dirty row waits for one other at most. Following that leads to a root, or round in a circle.

import { sum } from '../../general/collections.ts';

export interface Waits {
  /** How many rows wait for each, directly or not. */
  waiting: Map<string, number>;
  /** For each row that waits: the one at the end of its chain. A circle has none. */
  roots: Map<string, string>;
}

/** `awaited` has the row that each waits for. */
export function followWaits(awaited: Map<string, string>): Waits {
  const [waiting, open] = [new Map<string, number>(), new Map<string, number>()];
  const add = (counts: Map<string, number>, id: string, more: number) => counts.set(id, (counts.get(id) ?? 0) + more);
  for (const to of awaited.values()) add(open, to, 1);
  // A row is counted toward the one that it waits for once all that wait for it are.
  const order = [...awaited.keys()].filter((id) => !open.has(id));
  for (const id of order) {
    const to = awaited.get(id);
    if (to === undefined) continue;
    add(waiting, to, 1 + (waiting.get(id) ?? 0));
    if (add(open, to, -1).get(to) === 0) order.push(to);
  }
  for (const [first, left] of open) {
    if (left === 0) continue;
    const circle = new Set([first]);
    for (const id of circle) circle.add(awaited.get(id) as string);
    const others = sum([...circle].map((id) => 1 + (waiting.get(id) ?? 0))) - 1;
    for (const id of circle) {
      waiting.set(id, others);
      open.set(id, 0);
    }
  }
  const roots = new Map<string, string>();
  for (const id of order.toReversed()) {
    const to = awaited.get(id);
    const root = to !== undefined && awaited.has(to) ? roots.get(to) : to;
    if (root !== undefined) roots.set(id, root);
  }
  return { waiting, roots };
}
