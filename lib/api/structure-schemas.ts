import { z } from 'zod';
import { MAX_TABLES } from '../model/definition/definition.ts';
import { DIFFERENCE_KINDS } from '../model/structure/difference.ts';

export const schemaApplySchema = z.strictObject({
  tables: z.array(z.string()).min(1).max(MAX_TABLES).optional().describe('Default: all'),
  confirm: z.boolean().optional(),
});

export const schemaDifferenceSchema = z
  .object({
    table: z.string().nullable().describe("The table's source; for a group, its first member's"),
    kind: z.enum(DIFFERENCE_KINDS),
    name: z.string(),
    reason: z.string(),
    sql: z.string().nullable().describe('What mends it at the target. It may need the statements listed before it'),
    blocking: z.boolean().describe('The application would fail, or get other values'),
    automatic: z.boolean().describe('An apply runs its `sql`. Any other statement is for a person to weigh'),
  })
  .meta({ id: 'SchemaDifference' });
