import type { StructureEditor } from '../../../ports/structure.ts';
import type { Side } from '../../sql/audit.ts';
import { failingAs } from '../../sql/faults.ts';
import type { PostgresPool } from '../pool.ts';
import { alter } from './alter.ts';
import { build } from './build.ts';
import { readStructure } from './read/structure.ts';
import { printed } from './session.ts';
import { sequelsOf, spell } from './spell/statements.ts';

export function postgresStructure(pool: PostgresPool, side: Side, { legacy }: { legacy: boolean }): StructureEditor {
  return {
    statementsFor: (alteration, dialect) =>
      [alteration, ...sequelsOf(alteration)].flatMap((one) => spell(one, dialect)).map(printed),

    ...failingAs<Omit<StructureEditor, 'statementsFor'>>(side.convert, {
      read: (names) => pool.inSnapshot((client) => readStructure(client, names, legacy, side.name === 'target')),
      alter: (alterations, dialect) => pool.using((client) => alter({ client, dialect }, alterations)),
      build: (alteration, dialect, waitMs) => build(pool, alteration, dialect, waitMs),
    }),
  };
}
