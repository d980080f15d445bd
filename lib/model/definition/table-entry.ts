// One entry of a definition's `tables`: which tables it selects, and the rules that shape their rows.
import { z } from 'zod';

const MOST_COLUMNS = 1600;
const MOST_OPERANDS = 1000;
export const MOST_EXCEPTIONS = 1000;

export const identifier = z
  .string()
  .min(1)
  .max(255)
  .refine((name) => !name.includes('\0'), 'a name cannot hold the NUL character');
export const threshold = z.int().min(1).max(100_000);

const byColumn = <Rule extends z.ZodType>(rule: Rule) =>
  z
    .record(identifier, rule)
    .refine((rules) => Object.keys(rules).length <= MOST_COLUMNS, `expected at most ${MOST_COLUMNS} columns`);

const operand = z.union([
  z.string().max(1000),
  z.boolean(),
  z.number().refine((number) => Math.abs(number) <= Number.MAX_SAFE_INTEGER, 'write a number this large as text'),
]);

/** `keep` lifts a pattern's mask for one table. */
export const MASKS = ['hash', 'email', 'redact', 'null', 'keep'] as const;
/** YAML reads an unquoted `null` as no value, so that means the mask of that name too. */
const maskSchema = z.union([z.enum(MASKS), z.null(), z.strictObject({ value: operand })], {
  error: `expected ${MASKS.join(', ')} or an object with a value`,
});
export type Mask = Exclude<z.output<typeof maskSchema>, 'keep' | null>;

const operands = z.array(operand).min(1).max(MOST_OPERANDS);
const testsSchema = z
  .strictObject({
    in: operands,
    notIn: operands,
    gt: operand,
    gte: operand,
    lt: operand,
    lte: operand,
    isNull: z.boolean(),
  })
  .partial()
  .refine((tests) => Object.keys(tests).length > 0, 'expected one of in, notIn, gt, gte, lt, lte and isNull');
const conditionSchema = z.union([operand, z.null(), testsSchema], {
  error: 'expected a value, or an object with in, notIn, gt, gte, lt, lte or isNull',
});

export type Operand = z.output<typeof operand>;
export type Tests = z.output<typeof testsSchema>;
export type Condition = z.output<typeof conditionSchema>;

export const isPattern = (name: string) => name.includes('*');

const fields = z.strictObject({
  /** With a database source, `*` stands for any text. */
  source: identifier,
  /** `*` stands for the table's own name. See `defaultTarget`. */
  target: identifier.optional(),
  except: z.array(identifier).max(MOST_EXCEPTIONS).optional(),
  key: z.array(identifier).min(1).max(32).optional(),
  keyless: z.boolean().optional(),
  columns: z.array(identifier).min(1).max(MOST_COLUMNS).optional(),
  excludeColumns: z.array(identifier).max(MOST_COLUMNS).optional(),
  rename: byColumn(identifier).optional(),
  mask: byColumn(maskSchema).optional(),
  where: byColumn(conditionSchema).optional(),
  /** The type of a created table's column, as the target spells it. */
  types: byColumn(z.string().min(1).max(200)).optional(),
  dirtyThreshold: threshold.optional(),
});

export const tableEntrySchema = fields.superRefine((entry, context) => {
  const refuse = (field: string, message: string) => context.addIssue({ code: 'custom', path: [field], message });
  if (entry.except?.length && !isPattern(entry.source)) refuse('except', 'only a source with * can have exceptions');
  if (entry.keyless && entry.key) refuse('keyless', 'a table has either a key or none; leave out one of the two');
  const newNames = Object.values(entry.rename ?? {}).map((name) => name.toLowerCase());
  const repeated = newNames.find((name, at) => newNames.indexOf(name) !== at);
  if (repeated) refuse('rename', `two columns would be named "${repeated}"; give each its own name`);
});

export type TableEntry = z.output<typeof tableEntrySchema>;

export const RULE_FIELDS = ['columns', 'excludeColumns', 'rename', 'mask', 'where', 'types'] as const;
export type Rules = Pick<TableEntry, (typeof RULE_FIELDS)[number]>;

/** The columns that one kind of rule names. */
export function namedBy(rules: Rules, field: keyof Rules): string[] {
  const rule = rules[field] ?? [];
  return Array.isArray(rule) ? rule : Object.keys(rule);
}

export const hasRules = (rules: Rules) => RULE_FIELDS.some((field) => namedBy(rules, field).length > 0);
export const hasFilter = (rules: Rules) => namedBy(rules, 'where').length > 0;
export const isHashing = (mask: unknown) => mask === 'hash' || mask === 'email';
export const hashes = ({ mask = {} }: Rules) => Object.values(mask).some(isHashing);

/** The masks that hide a value, by the names of their columns. */
export const masksOf = ({ mask = {} }: Rules) =>
  Object.entries(mask).flatMap(([name, one]): [string, Mask][] => (one === 'keep' ? [] : [[name, one ?? 'null']]));

/** The columns that a rule withholds by their names. */
export const withheldNames = (rules: Rules) => [
  ...(rules.excludeColumns ?? []),
  ...masksOf(rules).map(([name]) => name),
];

/** Some of what the source sends must not be seen. */
export const withholds = (rules: Rules) =>
  withheldNames(rules).length > 0 || Boolean(rules.columns) || hasFilter(rules);
