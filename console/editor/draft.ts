import type { Definition } from '../../client/index.ts';
import { language } from '../language.ts';

export interface Place {
  type: string;
  url?: string;
  secretArn?: string;
  changes?: string;
  brokers?: string[];
  topics?: string[];
  mode?: string;
  onBatchFailure?: string;
}

export interface ChannelDraft extends Partial<Record<'users' | 'departments' | 'roles' | 'custom', string[]>> {
  type: Definition['notify']['channels'][number]['type'];
  url?: string;
  secret?: string;
}

/** A definition while it is being typed. Fields that the form does not show pass through unchanged. */
export interface Draft extends Partial<Omit<Definition, 'source' | 'target' | 'tables' | 'retry' | 'notify'>> {
  source: Place;
  target: Place;
  tables: Partial<Definition['tables'][number]>[];
  retry: Partial<Definition['retry']>;
  notify: { language: 'en' | 'zh'; channels: ChannelDraft[] };
}

export interface SectionProps {
  draft: Draft;
  change(fields: Partial<Draft>): void;
}

export const NEW_DRAFT: Draft = {
  source: { type: 'push' },
  format: 'native',
  target: { type: 'postgres', mode: 'upsert' },
  tables: [{}],
  initialSync: 'full',
  dirtyThreshold: 1000,
  onThreshold: 'abort-table',
  retry: { enabled: true, attempts: 3, intervalMinutes: 2 },
  schemaChanges: 'notify',
  logLevel: 'INFO',
  notify: { language, channels: [] },
};
