import type { Alteration } from '../../../model/structure/alterations.ts';
import type { Dialect } from '../../../model/structure/structure.ts';
import type { StructureEditor } from '../../../ports/structure.ts';
import type { Side } from '../../sql/audit.ts';
import { failingAs } from '../../sql/faults.ts';
import { execute, type MysqlClient, type MysqlPool } from '../pool.ts';
import { DONE, make } from './attempts.ts';
import { build } from './build.ts';
import { readStructure } from './read.ts';
import { remaining } from './remaining.ts';
import { forOperator, prepareSession } from './session.ts';
import { statementsOf } from './statements.ts';

/** MySQL commits each statement by itself, so those before a refusal stay made. */
async function alter(client: MysqlClient, alterations: Alteration[], dialect: Dialect) {
  async function send(statements: string[]) {
    for (const sql of statements) await execute(client, sql);
    return DONE;
  }
  await prepareSession((sql) => execute(client, sql));
  for (const alteration of alterations) {
    const outcome = await make(dialect, { look: () => remaining(client, alteration, dialect), send });
    if (outcome.kind === 'refused') return outcome;
  }
  return DONE;
}

/** The pool must be its own, since its sessions keep the settings for changing structure. */
export function mysqlStructure(pool: MysqlPool, side: Side): StructureEditor {
  const altering: StructureEditor['alter'] = (alterations, dialect) =>
    pool.using((client) => alter(client, alterations, dialect));
  return {
    restatesColumns: true,
    statementsFor: (alteration, dialect) =>
      forOperator(statementsOf(alteration, dialect), alteration).map((sql) => `${sql};`),
    ...failingAs(side.convert, {
      read: (names) => pool.repeating((client) => readStructure(client, names)),
      alter: altering,
      build: (alteration, dialect, waitMs) =>
        'table' in alteration ? build(pool, alteration, dialect, waitMs) : altering([alteration], dialect),
    } satisfies Pick<StructureEditor, 'read' | 'alter' | 'build'>),
  };
}
