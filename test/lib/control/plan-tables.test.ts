import { expect, test } from 'vitest';
import { planTables, withDefaultTargets } from '../../../lib/control/tasks/plan-tables.ts';
import { frozenChanges } from '../../../lib/control/tasks/redefinition.ts';
import { definitionSchema } from '../../../lib/model/definition/definition.ts';

const services = { newId: () => 'id' };
const defined = (tables, names) =>
  definitionSchema.parse({
    source: { type: 'postgres', url: 'postgres://127.0.0.1/old', changes: 'logical' },
    target: { type: 'postgres', url: 'postgres://127.0.0.1/new', names },
    tables,
  });

test('a stored target whose dot was read as a schema keeps that meaning', () => {
  const definition = defined([{ source: '*' }]);
  const listing = ['old.er', 'new.er'].map((table) => ({ schema: 'public', table, visible: true }));
  const old = { tables: [{ id: 'a', source: 'public.old.er', target: 'old.er', pattern: '*', sync: 1 }] };
  expect(planTables(services, definition, old, listing).tables).toMatchObject([
    { target: 'old.er', sync: 1 },
    { target: '"new.er"' },
  ]);
});

test('lower-case names that are chosen later hold for default targets', () => {
  const entries = [{ source: 'public.Orders' }, { source: 'Sales.Lines' }, { source: 'Notes', target: 'Kept' }];
  const old = planTables(services, defined(entries));
  const { tables } = withDefaultTargets(defined(entries, 'lower'), old);
  expect(tables.map(({ target }) => target)).toEqual(['orders', 'sales.lines', 'Kept']);
});

test('a change of types needs a pause', () => {
  const [old, next] = [defined([{ source: 't' }]), defined([{ source: 't', types: { id: 'uuid' } }])];
  const plan = planTables(services, old);
  expect(frozenChanges(plan, old, next, planTables(services, next, plan).tables)).toEqual(['tables: t']);
});
