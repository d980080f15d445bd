// A source and a target on real servers, and the structure that a task would want there.
import { expect } from 'vitest';
import { connectors } from '../../lib/connectors/databases.ts';
import { definitionSchema } from '../../lib/model/definition/definition.ts';
import { alterationsOf } from '../../lib/model/structure/differences.ts';
import { compareStructures } from '../../lib/store/compare-structures.ts';

export async function withEnds(source, target, { tables, settings, target: options }, use) {
  const services = connectors({}, () => {});
  const definition = definitionSchema.parse({
    source: { type: source.type, url: source.url, changes: source.type === 'mysql' ? 'binlog' : 'logical' },
    target: { type: target.type, url: target.url, ...options },
    tables: [{ source: '*' }],
    ...settings,
  });
  const planned = tables.map((table, at) => ({
    id: String(at),
    grouped: false,
    sync: 1,
    target: table.source,
    ...table,
  }));
  const compare = (outgrown) => compareStructures(services, definition, planned, { outgrown });
  /** Makes all that can be made, and answers what is then found. */
  async function mend(outgrown) {
    const { differences, editor, actual } = await compare(outgrown);
    expect(
      await editor.alter(
        alterationsOf(
          differences.filter(({ isTargetsOwn, consequence }) => !isTargetsOwn || consequence === 'loosens'),
        ),
        actual.dialect,
      ),
    ).toEqual({ kind: 'done' });
    return compare();
  }
  try {
    return await use({ compare, mend });
  } finally {
    await services.close();
  }
}
