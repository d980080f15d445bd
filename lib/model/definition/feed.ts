// What each source and each format declares about the changes that it brings.

import type { Definition } from './definition.ts';
import { isDatabase, readsLog } from './definition.ts';

interface SourceTraits {
  /** Its log has no events for the rows that a foreign key's action changes, so neither has a producer that reads it. */
  omitsCascades: boolean;
}

const SOURCES: Record<Definition['source']['type'], SourceTraits> = {
  postgres: { omitsCascades: false },
  mysql: { omitsCascades: true },
  // Nothing is known of the database behind these, so the target's keys are taken to be its.
  push: { omitsCascades: false },
  kafka: { omitsCascades: false },
};

interface FormatTraits {
  /** A key change comes as a delete and an insert, which have one `logPlace`. */
  splitsKeyChanges?: true;
  /** An update may leave out columns without saying so. */
  sendsPartialRows?: true;
}

const FORMATS: Record<Definition['format'], FormatTraits> = {
  native: { sendsPartialRows: true },
  debezium: { splitsKeyChanges: true },
  canal: {},
  maxwell: {},
  dms: {},
};

export const splitsKeyChanges = ({ format }: Definition) => FORMATS[format].splitsKeyChanges === true;

export const omitsCascades = ({ source }: Definition) => SOURCES[source.type].omitsCascades;

export const hasDatabaseSource = ({ source }: Definition) => isDatabase(source);

/** An update has every column that it does not mark as unchanged. */
export const sendsWholeRows = (definition: Definition) =>
  readsLog(definition) ||
  !(FORMATS[definition.format].sendsPartialRows || definition.formatOptions.absentColumns === 'unchanged');
