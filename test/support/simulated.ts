import { servicesIn } from '../simulation/fakes/services.ts';
import { PushScenario } from '../simulation/push-scenario.ts';
import { seeded } from '../simulation/random.ts';
import { World } from '../simulation/world.ts';

/** They act on the world at once, beside its handlers. */
export const servicesOf = (world) => servicesIn(world, { call: async (work) => work(), atEnd() {} });

/** The running task `sim`, in a world without faults. */
export async function simulatedTask(settings) {
  const world = new World(seeded(1));
  const scenario = new PushScenario(world);
  await scenario.begin(settings);
  // A table has no record until its first change.
  await scenario.send('posted', [{ table: 'posted', op: 'insert', row: { id: 'first' } }]);
  await world.rest();
  return { world, scenario, services: servicesOf(world) };
}
