// One deploy renames in many tables alike, and each table's writer dies at another of its steps.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { ServiceFailure } from '../../lib/model/failures.ts';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';

const TABLES = 6;
const STEPS = { items: ['put', 'swap'], queues: ['send'] };

/** Set while writers are to die: each lane's steps from its first ALTER on, and the one before which it dies. */
let lanes;

/** The services of one invocation. Once `dies` has answered true before a step, every call fails. */
function mortal(services, dies) {
  let isDead = false;
  function pass(step, args) {
    isDead ||= step !== undefined && dies(step, ...args);
    if (isDead) throw new ServiceFailure('DynamoDB', 'network', 'The function has died');
  }
  const guarded = (port, steps = []) =>
    Object.fromEntries(
      Object.entries(port).map(([name, call]) => [
        name,
        typeof call !== 'function' || name === 'statementsFor'
          ? call
          : async (...args) => pass(steps.includes(name) ? name : undefined, args) ?? call(...args),
      ]),
    );
  async function targetStructure(definition) {
    const editor = guarded(await services.targetStructure(definition), ['alter', 'build']);
    if (definition.type !== 'mysql') return editor;
    // MySQL commits each statement by itself, so a writer can die between two.
    async function alter(alterations, dialect) {
      for (const alteration of alterations) {
        const outcome = await editor.alter([alteration], dialect);
        if (outcome.kind === 'refused') return outcome;
      }
      return { kind: 'done' };
    }
    return { ...editor, alter };
  }
  const items = guarded(services.items, STEPS.items);
  // Its messages come back soon, which spares the test their visibility timeout.
  const queues = { ...guarded(services.queues, STEPS.queues), release: services.queues.release };
  return { ...services, items, queues, blobs: guarded(services.blobs), targetStructure };
}

function writerDies({ Records }, step) {
  const { lane } = JSON.parse(Records[0].body);
  if (!lanes || !lane) return false;
  if (!lanes.has(lane) && step === 'alter') lanes.set(lane, { steps: [], fatal: lanes.size + 1 });
  const { steps = [], fatal } = lanes.get(lane) ?? {};
  return steps.push(step) === fatal;
}

/** The watch dies whenever it has stored a plan, before it has sent what follows from that. */
function watchDies(run, step, item) {
  const isAfterPlan = run.hasStoredPlan;
  run.hasStoredPlan = lanes && step === 'swap' && item.pk === 'tasks' && item.effects.length > 0;
  return Boolean(isAfterPlan);
}

const rig = embeddedRuntime({
  environmentOf: (name) => ({
    end: async () => {},
    async handler(event, context) {
      const { createHandler } = await import(`../../functions/${name}.ts`);
      while (!rig.runtime) await sleep(10);
      const { services } = rig.runtime;
      const run = {};
      const dies = { writer: (step) => writerDies(event, step), retrier: (...step) => watchDies(run, ...step) }[name];
      return createHandler(dies ? mortal(services, dies) : services)(event, context);
    },
  }),
});

const each = (statements) => range(TABLES, statements).join(';');

const DEPLOYS = {
  'a column is renamed': (n) => `alter table t${n} rename column a to c; insert into t${n} values (3, 'new', ${n})`,
  'two columns swap their names': (n, { type }) => {
    const renames = (type === 'mysql' ? ['a to b, rename column b to a'] : ['a to x', 'b to a', 'x to b']).map(
      (clause) => `alter table t${n} rename column ${clause}`,
    );
    return [...renames, `insert into t${n} values (3, 'new', ${n})`].join(';');
  },
  'a table is renamed': (n) => `alter table t${n} rename to u${n}; insert into u${n} values (3, 'new', ${n})`,
  'two tables swap their names': (n) =>
    n % 2 === 0
      ? `alter table t${n} rename to x${n}; alter table t${n - 1} rename to t${n}; alter table x${n} rename to t${n - 1};
        insert into t${n} values (3, 'new', ${n})`
      : `insert into t${n} values (4, 'older', ${n})`,
};

describe.each([
  ['PostgreSQL', databasesOn(startPostgres), 'current_schema()'],
  ['MariaDB', databasesOn(startMariadb), 'database()'],
])('in %s, a crash at any step loses nothing', (_, database, schema) => {
  async function contentsOf({ rows }) {
    const columns = await rows(`select table_name, column_name, data_type from information_schema.columns
      where table_schema = ${schema} and table_name <> 'rowkeeper_receipts'`);
    const lines = [...columns];
    for (const table of new Set(columns.map((line) => line.split('|')[0]))) {
      const names = columns.filter((line) => line.startsWith(`${table}|`)).map((line) => line.split('|')[1]);
      for (const row of await rows(`select ${names.sort()} from ${table}`).catch(() => []))
        lines.push(`${table}: ${row}`);
    }
    return lines.sort();
  }

  test.each(Object.keys(DEPLOYS))('when %s', { timeout: 300_000 }, async (name) => {
    const source = await database(
      each(
        (n) =>
          `create table t${n} (id int primary key, a varchar(9), b int); insert into t${n} values (1, 'of ${n}', ${n})`,
      ),
    );
    const target = await database('');
    const task = await rig.start(target, ['*'], { ...from(source), schemaChanges: 'apply' });
    async function faults() {
      await rig.pass(61);
      const [wanted, found] = [await contentsOf(source), await contentsOf(target)];
      return [
        ...(await allItems(task.tables))
          .filter(
            ({ status, counters, drift }) => status !== 'incremental' || counters.dirty + counters.held > 0 || drift,
          )
          .map(
            ({ source, status, counters, drift, error }) => `${source} ${status} ${counters.dirty} ${drift} ${error}`,
          ),
        ...wanted.filter((line) => !found.includes(line)).map((line) => `missing ${line}`),
        ...found.filter((line) => !wanted.includes(line)).map((line) => `extra ${line}`),
      ];
    }
    const settled = () => expect.poll(faults, { timeout: 120_000, interval: 300 }).toEqual([]);
    await settled();

    const crashes = new Map();
    lanes = crashes;
    onTestFinished(() => (lanes = undefined));
    await source.run(each((n) => `insert into t${n} values (2, 'old', ${n})`));
    await source.run(each((n) => DEPLOYS[name](n, source)));
    await settled();
    expect([...crashes.values()].filter(({ steps, fatal }) => steps.length >= fatal).length).toBeGreaterThan(1);
  });
});
