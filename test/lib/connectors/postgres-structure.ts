// What the tests of PostgreSQL's structure share.
import { expect, onTestFinished } from 'vitest';
import { connectors } from '../../../lib/connectors/databases.ts';

export const DONE = { kind: 'done' };

/** Each has its own connections, as another process would. */
export async function editorOf({ url }, { type = 'postgres', role = 'target' } = {}) {
  const services = connectors({}, () => {});
  onTestFinished(services.close);
  const editor = await services[`${role}Structure`]({ type, url });
  const { dialect } = await editor.read([]);
  return {
    close: services.close,
    read: editor.read,
    table: async (name = 't') => (await editor.read([name])).tables[name],
    sqlFor: (...alterations) => alterations.flatMap((one) => editor.statementsFor(one, dialect)),
    alter: (...alterations) => editor.alter(alterations, dialect),
    build: (alteration, waitMs = 60_000) => editor.build(alteration, dialect, waitMs),
  };
}

export const creationOf = ({ dialect, extensions, types, sequences, tables }) => [
  ...dialect.schemas.filter((name) => name !== 'pg_catalog').map((name) => ({ kind: 'create-schema', name })),
  ...extensions.map((extension) => ({ kind: 'create-extension', extension })),
  ...sequences.map((sequence) => ({ kind: 'create-sequence', sequence })),
  ...types.map((type) => ({ kind: 'create-type', type })),
  ...Object.values(tables).map((table) => ({ kind: 'create-table', table: { ...table, foreignKeys: [] } })),
  ...sequences.map((sequence) => ({ kind: 'own-sequence', sequence })),
  ...Object.values(tables).flatMap((table) =>
    table.foreignKeys.map((key) => ({ kind: 'add-foreign-key', table, key })),
  ),
];

export const T = { schema: 'public', name: 't' };

/** What gives the column `c` of `t` these aspects of the same column in another database. */
export async function changeOf(editor, model, aspects) {
  const column = async (one) => (await one.table()).columns.find(({ name }) => name === 'c');
  const alteration = {
    kind: 'alter-column',
    table: T,
    actual: await column(editor),
    wanted: await column(model),
    aspects,
  };
  expect(alteration.actual).not.toEqual(alteration.wanted);
  return alteration;
}
