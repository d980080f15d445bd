// The target has tables of its own that refer to the task's. Their keys must act as if they had never been switched off.
import assert from 'node:assert/strict';
import { rowOf, valuesOf } from './fakes/rows.ts';
import { foreignKey } from './related/schema.ts';
import { RelatedScenario } from './related-scenario.ts';

const OUTSIDE = ['notes', 'replies'];

export class OutsideScenario extends RelatedScenario {
  /** A delete that is dirty may be superseded, and then never acts. */
  private hasHadDirtyRows = false;

  constructor(world) {
    const settled = { syncs: false, truncates: false, hasFilters: false, skipsChecks: false, hasKeylessChild: false };
    super(world, {
      ...settled,
      targetKeys: world.random.pick(['all', 'none']),
      format: 'native',
      movesKeys: true,
      isPrompt: true,
    });
    world.aws.putObservers.push(({ pk }) => {
      this.hasHadDirtyRows ||= pk.startsWith('dirty#');
    });
  }

  /** The source gets the table too, to show what the actions must come to. */
  private addOutside(name, parent) {
    const { random } = this.world;
    const action = () => random.pick(['cascade', 'cascade', 'set-null']);
    const key = foreignKey(name, 'up', parent, this.source.layoutOf(parent).key, {
      onDelete: action(),
      onUpdate: action(),
    });
    const rows = [...this.source.rowsOf(parent).values()].flatMap((row) => [row, row].filter(() => random.chance(0.7)));
    const rowAt = (row, at) => [
      String(at),
      { id: String(at), ...rowOf(key.columns, valuesOf(row, key.parentColumns)) },
    ];
    for (const database of [this.source, this.target]) {
      database.layouts[name] = { columns: ['id', ...key.columns], key: ['id'] };
      database.tables.set(name, new Map(rows.map(rowAt)));
      database.foreignKeys = [...database.foreignKeys, key];
    }
  }

  /** No full sync can empty a table that others refer to, so the target begins as a copy. */
  fill() {
    const { source, target, names, world } = this;
    for (let left = 12; left > 0; left--) this.application.commit();
    for (const name of names) target.tables.set(name, new Map(source.rowsOf(name)));
    this.addOutside('notes', world.random.pick(names));
    this.addOutside('replies', world.random.pick([...names, 'notes']));
  }

  async verify() {
    await super.verify();
    if (!this.hasHadDirtyRows) assert.deepEqual(this.differencesIn(OUTSIDE), []);
  }
}
