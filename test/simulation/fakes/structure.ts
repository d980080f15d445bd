import type { StructureEditor } from '../../../lib/ports/structure.ts';
import { notSimulated } from './outside.ts';

const dialect = {
  engine: 'postgres' as const,
  version: 1500,
  defaultSchema: '',
  schemas: [],
  collations: [],
  extensions: [],
};

/** The scenarios make both ends' tables themselves, so there is no structure to carry. */
export const noStructure: StructureEditor = {
  read: async () => ({ dialect, tables: {}, types: [], sequences: [], extensions: [], others: [] }),
  statementsFor: notSimulated,
  alter: notSimulated,
  build: notSimulated,
};
