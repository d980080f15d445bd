import type { StructureEditor } from '../../../lib/ports/structure.ts';

const dialect = {
  engine: 'postgres' as const,
  version: 1500,
  defaultSchema: '',
  schemas: [],
  collations: [],
  extensions: [],
};
const unexpected = () => {
  throw new Error('No scenario alters a table through its structure');
};

/** The scenarios make both ends' tables themselves, so there is no structure to carry. */
export const noStructure: StructureEditor = {
  read: async () => ({ dialect, tables: {}, types: [], sequences: [], extensions: [], others: [] }),
  statementsFor: unexpected,
  alter: unexpected,
  build: unexpected,
};
