import type { Definition, DefinitionInput } from '../../client/index.ts';
import type { FormatOptions } from '../../lib/model/values/format-options.ts';
import { language } from '../language.ts';
import { newTable, storedTables, type TableDraft, tableOf } from './table-draft.ts';

export interface Place {
  type: string;
  url?: string;
  secretArn?: string;
  host?: string;
  port?: number;
  database?: string;
  sslmode?: string;
  ca?: string;
  iam?: boolean;
  publication?: string;
  changes?: string;
  brokers?: string[];
  topics?: string[];
  mode?: string;
  onBatchFailure?: string;
  triggers?: string;
  create?: string;
  names?: string;
  zeroDates?: string;
}

export interface ChannelDraft extends Partial<Record<'users' | 'departments' | 'roles' | 'custom', string[]>> {
  type: Definition['notify']['channels'][number]['type'];
  url?: string;
  secret?: string;
}

/** A definition while it is being typed. Fields that the form does not show pass through unchanged. */
export interface Draft
  extends Partial<Omit<Definition, 'source' | 'formatOptions' | 'target' | 'tables' | 'retry' | 'verify' | 'notify'>> {
  source: Place;
  formatOptions?: FormatOptions;
  target: Place;
  tables: TableDraft[];
  retry: Partial<Definition['retry']>;
  verify: Partial<Definition['verify']>;
  notify: Partial<Omit<Definition['notify'], 'channels'>> & { channels: ChannelDraft[] };
}

export interface SectionProps {
  draft: Draft;
  change(fields: Partial<Draft>): void;
  /** The task's id, once it exists. A test can then use its stored secrets. */
  task?: string;
  /** Most of a definition cannot change while its task runs. */
  isRunning: boolean;
  /** Their keys cannot change. */
  dirtyTables: string[];
}

export const NEW_DRAFT: Draft = {
  source: { type: 'push' },
  format: 'native',
  target: { type: 'postgres', url: '', mode: 'upsert' },
  tables: [newTable()],
  consistency: 'related',
  verify: {},
  maxLagSeconds: 300,
  initialSync: 'full',
  dirtyThreshold: 1000,
  onThreshold: 'abort-table',
  retry: { enabled: true, attempts: 3, intervalMinutes: 2, afterAttempts: 'keep-trying' },
  schemaChanges: 'apply',
  logLevel: 'INFO',
  notify: { language, channels: [] },
};

export const isDatabase = ({ type }: Place) => type === 'postgres' || type === 'mysql';

/** Where it leads, without what depends on its type. */
export const addressOf = ({ url, secretArn, host, port, database, sslmode }: Place) => ({
  url,
  secretArn,
  host,
  port,
  database,
  sslmode,
});

/** What a database of another type keeps. */
export const connectionOf = (place: Place) => ({ ...addressOf(place), ca: place.ca, iam: place.iam });

export const draftOf = (definition: Definition): Draft => ({ ...definition, tables: storedTables(definition.tables) });

/** The API judges whether it is one. */
export const definitionOf = (draft: Draft) => ({ ...draft, tables: draft.tables.map(tableOf) }) as DefinitionInput;
