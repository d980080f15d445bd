// Orders tables so that parents are filled first.

export interface Reference {
  child: string;
  parent: string;
}

/** Every table that is left has a parent that is left, so following parents must come round. */
function oneInCycle(references: Reference[]): Reference {
  const byChild = new Map(references.map((reference) => [reference.child, reference]));
  const path = new Set<Reference>();
  let next = references[0] as Reference;
  for (; !path.has(next); next = byChild.get(next.parent) as Reference) path.add(next);
  return next;
}

/** A cycle is broken anywhere, since one is only ever copied with its keys off. */
export function fillOrder(ids: string[], references: Reference[]): string[] {
  const order = new Set<string>();
  let waiting = references.filter(({ child, parent }) => child !== parent);
  while (order.size < ids.length) {
    const children = new Set(waiting.map(({ child }) => child));
    const ready = ids.filter((id) => !order.has(id) && !children.has(id));
    for (const id of ready) order.add(id);
    const broken = ready.length === 0 && oneInCycle(waiting);
    waiting = waiting.filter((reference) => reference !== broken && !order.has(reference.parent));
  }
  return [...order];
}
