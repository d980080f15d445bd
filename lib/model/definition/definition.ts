import { z } from 'zod';
import { COPY_CONNECTIONS } from '../topology.ts';
import { formatOptionsSchema } from '../values/format-options.ts';
import { notifySchema } from './alert-settings.ts';
import type { TableEntry } from './table-entry.ts';
import { identifier, isPattern, tableEntrySchema, threshold } from './table-entry.ts';

export const MAX_TABLES = 1000;
const MOST_CA_CHARACTERS = 32_000;
export const LOG_LEVELS = ['ERROR', 'WARN', 'INFO'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export const taskIdSchema = z
  .string()
  .regex(/^[a-z0-9][a-z0-9-]{0,39}$/, 'expected 1 to 40 of a-z, 0-9 and "-", not starting with "-"');

const urlWith = (...schemes: string[]) =>
  z
    .string()
    .max(4000)
    .refine(
      (url) => URL.canParse(url) && schemes.some((scheme) => url.toLowerCase().startsWith(`${scheme}://`)),
      `expected a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}, with special characters in its password percent-encoded`,
    );

const connection = (...schemes: string[]) => ({
  url: urlWith(...schemes).optional(),
  /** A secret in RDS's format, instead of `url`. */
  secretArn: z.string().startsWith('arn:').max(2048).optional(),
  /** Beside `secretArn`, for what the secret lacks or has otherwise. */
  host: identifier.optional(),
  port: z.int().min(1).max(65_535).optional(),
  database: identifier.optional(),
  sslmode: z.enum(['disable', 'require', 'verify-ca', 'verify-full']).optional(),
  /** The authority that has signed the server's certificate, in place of the public ones and those of RDS. */
  ca: z
    .string()
    .max(MOST_CA_CHARACTERS)
    .refine(
      (text) => text.includes('-----BEGIN CERTIFICATE-----'),
      'expected the text of a certificate in PEM, not the name of its file',
    )
    .refine((text) => !text.includes('PRIVATE KEY-----'), 'expected only certificates; take the private key out')
    .optional(),
  /** Logs in with a token of the function's role, in place of a password. */
  iam: z.boolean().optional(),
});
const postgresConnection = connection('postgres', 'postgresql');
const mysqlConnection = connection('mysql', 'mariadb');

export const CONNECTION_FIELDS = Object.keys(postgresConnection);

type Address = { type: string } & Partial<
  Record<'url' | 'secretArn' | 'host' | 'port' | 'database' | 'sslmode', unknown>
>;
function hasOneAddress({ type, url, secretArn, host, port, database, sslmode }: Address): boolean {
  if (type === 'push' || type === 'kafka') return true;
  return url === undefined ? secretArn !== undefined : (secretArn ?? host ?? port ?? database ?? sslmode) === undefined;
}
const ONE_ADDRESS = 'give either url or secretArn; host, port, database and sslmode go only with secretArn';

export const sourceSchema = z
  .discriminatedUnion('type', [
    z.strictObject({ type: z.literal('push') }),
    z.strictObject({
      type: z.literal('postgres'),
      ...postgresConnection,
      changes: z.enum(['push', 'logical'], 'expected "logical", to read PostgreSQL\'s own log, or "push"'),
      /** One that someone else keeps. Default: Rowkeeper makes its own. */
      publication: identifier.optional(),
    }),
    z.strictObject({
      type: z.literal('mysql'),
      ...mysqlConnection,
      changes: z.enum(['push', 'binlog'], 'expected "binlog", to read MySQL\'s own log, or "push"'),
    }),
    z.strictObject({
      type: z.literal('kafka'),
      brokers: z.array(identifier).min(1).max(50),
      topics: z.array(identifier).min(1).max(MAX_TABLES),
    }),
  ])
  .refine(hasOneAddress, ONE_ADDRESS)
  .refine((source) => source.type !== 'postgres' || source.changes === 'logical' || !source.publication, {
    path: ['publication'],
    error: 'a publication is read only with changes "logical"',
  });

/** Default: skip those that the source table has too, and fire the others. */
const triggers = z.enum(['skip', 'fire']).optional();
/** For a database source. */
const shaping = {
  /** Default: `complete`. A `bare` table gets only its columns, in the plainest types, and its key. */
  create: z.enum(['complete', 'bare']).optional(),
  /** Default: `keep`. */
  names: z.enum(['keep', 'lower']).optional(),
  /** Default: `dirty`. */
  zeroDates: z.enum(['dirty', 'null']).optional(),
};
const onlyIsolates = z.literal('isolate').default('isolate');
export const targetSchema = z
  .discriminatedUnion('type', [
    z.strictObject({
      type: z.enum(['postgres', 'gaussdb']),
      ...postgresConnection,
      mode: z.enum(['upsert', 'copy', 'load']).default('upsert'),
      onBatchFailure: z.enum(['isolate', 'quarantine']).default('isolate'),
      triggers,
      ...shaping,
    }),
    z.strictObject({
      type: z.literal('mysql'),
      ...mysqlConnection,
      mode: z.literal('upsert').default('upsert'),
      onBatchFailure: onlyIsolates,
      triggers,
      ...shaping,
    }),
    z.strictObject({ type: z.literal('hive'), url: urlWith('webhdfs', 'swebhdfs', 'http', 'https', 's3') }),
  ])
  .refine(hasOneAddress, ONE_ADDRESS)
  .refine(
    (target) => target.type === 'hive' || target.onBatchFailure === 'isolate' || target.mode === 'copy',
    'onBatchFailure "quarantine" needs mode "copy"',
  );

export const definitionSchema = z
  .strictObject({
    /** Default: the id. */
    name: z.string().min(1).max(200).optional(),
    source: sourceSchema.default({ type: 'push' }),
    format: z.enum(['native', 'debezium', 'canal', 'maxwell', 'dms']).default('native'),
    formatOptions: formatOptionsSchema.default({}),
    target: targetSchema,
    tables: z.array(tableEntrySchema).min(1).max(MAX_TABLES),
    consistency: z.enum(['related', 'task']).default('related'),
    verify: z
      .strictObject({
        everyHours: z.int().min(1).max(8760).nullable().default(null),
        repair: z.boolean().default(false),
      })
      .prefault({}),
    maxLagSeconds: z.int().min(1).max(604_800).default(300),
    dirtyThreshold: threshold.default(1000),
    onThreshold: z.enum(['abort-table', 'abort-task']).default('abort-table'),
    retry: z
      .strictObject({
        enabled: z.boolean().default(true),
        attempts: z.int().min(1).max(10).default(3),
        intervalMinutes: z.int().min(1).max(60).default(2),
        afterAttempts: z.enum(['abort', 'keep-trying']).default('abort'),
      })
      .prefault({}),
    initialSync: z.enum(['full', 'none']).default('full'),
    resumeFullSync: z.boolean().default(false),
    /** How many key ranges the task's full syncs read at once, and write at once. */
    copyConnections: z.int().min(1).max(COPY_CONNECTIONS.most).default(COPY_CONNECTIONS.usual),
    schemaChanges: z.enum(['notify', 'apply', 'mirror']).default('notify'),
    softDeleteColumn: identifier.nullable().default(null),
    syncTimeColumn: identifier.nullable().default(null),
    groupColumn: identifier.default('_source_table'),
    logLevel: z.enum(LOG_LEVELS).nullable().default('INFO'),
    notify: notifySchema.prefault({}),
  })
  .superRefine(({ source: place, format, formatOptions, tables }, context) => {
    const refuse = (path: (string | number)[], message: string) => context.addIssue({ code: 'custom', path, message });
    if (format === 'dms' && !formatOptions.absentColumns) {
      refuse(['formatOptions', 'absentColumns'], 'DMS leaves nulls out by default, so set it to "null" or "unchanged"');
    }
    const seen = new Set<string>();
    for (const [index, { source }] of tables.entries()) {
      if (isPattern(source) && place.type !== 'postgres' && place.type !== 'mysql')
        refuse(['tables', index, 'source'], `"${source}" has a *, which needs a database source; name each table`);
      if (seen.has(source)) refuse(['tables', index, 'source'], `"${source}" is listed twice; list each table once`);
      seen.add(source);
    }
  });

export type DefinitionInput = z.input<typeof definitionSchema>;
export type ParsedDefinition = z.output<typeof definitionSchema>;
/** One table, with its target settled. */
export type TableDefinition = TableEntry & { target: string; lowersNames?: true };
export type Definition = ParsedDefinition & { name: string };
export type TargetDefinition = Definition['target'];
export type DatabaseSourceDefinition = Extract<Definition['source'], { type: 'postgres' | 'mysql' }>;

export const isDatabase = (source: Definition['source']): source is DatabaseSourceDefinition =>
  source.type === 'postgres' || source.type === 'mysql';

export const lowersNames = ({ target }: Pick<Definition, 'target'>) => 'names' in target && target.names === 'lower';

/** PostgreSQL has no zero dates, so its rows need not be read for them. */
export const nullsZeroDates = ({ source, target }: Definition) =>
  'zeroDates' in target && target.zeroDates === 'null' && source.type !== 'postgres';

/** Whether Rowkeeper reads the source's own log, or changes are pushed to it. */
export const readsLog = ({ source }: Definition) => isDatabase(source) && source.changes !== 'push';

/** Whether a table that its source renames or drops is followed, or aborts. */
export const followsTables = ({ source, schemaChanges }: Definition) =>
  isDatabase(source) && schemaChanges !== 'notify';

/** A target that is only appended to judges no rows, and so has no setting for a batch that fails. */
export const setsRowsAside = ({ target }: Definition) => 'onBatchFailure' in target;
