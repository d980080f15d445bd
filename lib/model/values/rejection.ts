export const DIRTY_CAUSES = [
  'too-long',
  'out-of-range',
  'bad-value',
  'not-null',
  'unique',
  'foreign-key',
  'check',
  'schema',
  'missing-row',
  'batch',
  'malformed',
  'other',
] as const;
export type DirtyCause = (typeof DIRTY_CAUSES)[number];

/** Why a row was not written. `message` may quote values, so it goes into the dirty row and nowhere else. */
export interface Rejection {
  cause: DirtyCause;
  column: string | null;
  code: string | null;
  message: string;
}
