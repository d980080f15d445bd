// A PostgreSQL target whose login lacks the replica role. Keys with no action and no cycle are written in order. Any
// other key refuses the start, or makes its tables hold, until the role is granted or the key is dropped.
import assert from 'node:assert/strict';
import { GRANT } from './fakes/target.ts';
import { tablesBelow } from './related/schema.ts';
import { RelatedScenario } from './related-scenario.ts';

export class RightsScenario extends RelatedScenario {
  constructor(world) {
    const { random } = world;
    super(world, {
      targetEngine: 'postgres',
      targetKeys: random.pick(['all', 'all', 'changing']),
      actions: random.pick([['refuse'], ['refuse', 'refuse', 'refuse', 'cascade', 'set-null']]),
    });
    this.target.grantsReplicaRole = false;
    this.target.observers.push(({ events, knownKeys }) => {
      const acted = events.find(({ isCascade }) => isCascade);
      if (acted && knownKeys === this.target.foreignKeys)
        world.bugs.push(`The target's own key acted on ${acted.table}`);
    });
  }

  private get keysInTheWay() {
    const { foreignKeys, grantsReplicaRole } = this.target;
    const needsRole = ({ child, parent, onDelete, onUpdate }) =>
      onDelete !== 'refuse' || onUpdate !== 'refuse' || tablesBelow(foreignKeys, child).includes(parent);
    return grantsReplicaRole ? [] : foreignKeys.filter(needsRole);
  }

  private assertOffersBothChoices(text) {
    assert.ok(text?.includes(GRANT), `No GRANT in: ${text}`);
    const offered = this.target.foreignKeys.filter(({ dropSql }) => text.includes(dropSql));
    assert.deepEqual(offered, this.keysInTheWay);
  }

  private takeOneChoice() {
    if (this.world.random.chance(0.3)) this.target.grantsReplicaRole = true;
    for (const key of this.keysInTheWay) this.dropKey(key);
  }

  async start() {
    if (this.keysInTheWay.length > 0) {
      const { status, json } = await this.world.withoutFaults(() => this.call('POST', '/start'));
      assert.deepEqual([status, json.problems?.length], [409, 1]);
      this.assertOffersBothChoices(json.problems[0]);
      this.takeOneChoice();
    }
    await super.start();
  }

  /** A key that came later has made its tables hold. */
  async drain() {
    if (this.keysInTheWay.length > 0) {
      for (const { error } of await this.list('/tables'))
        if (error?.includes('foreign keys')) assert.ok(error.includes(GRANT), `No GRANT in: ${error}`);
      this.takeOneChoice();
    }
    await super.drain();
  }
}
