import { BagScenario } from './bag-scenario.ts';
import { BulkScenario } from './bulk-scenario.ts';
import { InOrderScenario } from './in-order-scenario.ts';
import { LanesScenario } from './lanes-scenario.ts';
import { OutsideScenario } from './outside-scenario.ts';
import { PushScenario } from './push-scenario.ts';
import { seeded } from './random.ts';
import { RelatedScenario } from './related-scenario.ts';
import { RepairScenario } from './repair-scenario.ts';
import { RightsScenario } from './rights-scenario.ts';
import { SharedScenario } from './shared-scenario.ts';
import { TriggerScenario } from './trigger-scenario.ts';
import { NO_FAULTS, World } from './world.ts';

/** Seeds take these in turn. Each is a `Pipeline` with `play(rounds)` and `verify()`. */
export const SCENARIOS = [
  PushScenario,
  RelatedScenario,
  RepairScenario,
  BagScenario,
  RelatedScenario,
  RightsScenario,
  TriggerScenario,
  InOrderScenario,
  RelatedScenario,
  BulkScenario,
  OutsideScenario,
  LanesScenario,
  SharedScenario,
];

const ROUNDS = 30;

/** Plays one seed under faults, stops them, and demands that everything is right. Answers a fingerprint of the run. */
export async function simulate(seed, { Scenario = SCENARIOS[seed % SCENARIOS.length], rounds = ROUNDS } = {}) {
  const random = seeded(seed);
  const world = new World(random);
  const scenario = new Scenario(world);
  world.faults = {
    kill: random.pick([0, 0.005, 0.03]),
    throttle: random.pick([0, 0.002, 0.01]),
    duplicate: random.pick([0, 0.01]),
    stall: random.pick([0, 0, 0.01]),
  };
  await scenario.play(rounds);

  world.faults = NO_FAULTS;
  for (const database of world.databases.values()) database.isUp = true;
  await world.rest();
  if (!scenario.hasToldOfLateWrite) {
    await scenario.assertNothingIsStuck();
    await scenario.drain();
    await scenario.verify();
    await scenario.assertBooksAndAlerts();
  }
  return `${world.now} ${world.writerCalls}`;
}
