// What each source and each format declares about the changes that it brings.

import type { Definition } from './definition.ts';
import { isDatabase } from './definition.ts';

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

export const omitsCascades = ({ source }: Definition) => SOURCES[source.type].omitsCascades;

export const hasDatabaseSource = ({ source }: Definition) => isDatabase(source);
