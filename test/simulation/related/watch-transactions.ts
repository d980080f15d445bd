// While no table stands still, each commit at the target must show a lane as a commit at the source left it.
import { contentsOf } from './contents.ts';

export function watchTransactions(pipeline) {
  const { source, target, names, world } = pipeline;
  const stateOf = (database) => new Map(names.map((name) => [name, contentsOf(database, [name]).join()]));
  const history = [stateOf(source)];
  const reached = new Map();
  let hasStopped = false;
  world.aws.observers.push((_, item) => {
    hasStopped ||= pipeline.recordsIn(item).some((one) => pipeline.tableOf(one) && one.mode !== 'working');
  });
  source.observers.push(() => history.push(stateOf(source)));
  target.observers.push(({ events }) => {
    const event = events.find(({ table }) => names.includes(table));
    if (!event || hasStopped) return;
    const joined = new Set([event.table]);
    for (const name of joined) for (const { child, parent } of target.keysAround(name)) joined.add(child).add(parent);
    const lane = names.filter((name) => joined.has(name));
    const now = stateOf(target);
    const at = history.findIndex(
      (state, place) =>
        place >= (reached.get(event.table) ?? 0) && lane.every((name) => state.get(name) === now.get(name)),
    );
    if (at === -1) world.bugs.push(`The source never held ${lane.map((name) => now.get(name))}`);
    for (const name of lane) reached.set(name, at);
  });
}
