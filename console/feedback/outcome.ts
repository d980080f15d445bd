// What came of an operation or a delivery, in words. Only what did all that was asked is a success.
import type { Delivery, Operation } from '../../client/index.ts';
import { number, t, worded } from '../language.ts';

export interface Outcome {
  type: 'success' | 'warning' | 'error';
  text: string;
}

type Result = NonNullable<Operation['result']>;

const judged = (isClean: boolean, ...sentences: (string | false)[]): Outcome => ({
  type: isClean ? 'success' : 'warning',
  text: sentences.filter(Boolean).join('\n'),
});

/** The counts that are not 0. */
const counted = (
  counts: Partial<
    Record<'written' | 'ignored' | 'stillDirty' | 'missing' | 'extra' | 'different' | 'dirty' | 'repaired', number>
  >,
) =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count ? t(`count-${name as keyof typeof counts}`, { count: number(count) }) : []))
    .join(t('comma'));

function handled({ written, ignored, stillDirty, skipped = 0 }: Result): Outcome {
  const counts = counted({ written, ignored, stillDirty });
  return judged(
    Boolean(counts) && !stillDirty && !skipped,
    counts ? t('sentence', { text: counts }) : t('nothingDone'),
    skipped > 0 && t('skippedRows', { count: skipped }),
  );
}

function verified({
  rows = 0,
  missing = 0,
  extra = 0,
  different = 0,
  dirty,
  repaired = 0,
  problems = [],
}: Result): Outcome {
  const counts = counted({ missing, extra, different, dirty, repaired });
  const isEqual = missing + extra + different <= repaired && !dirty && problems.length === 0;
  return judged(isEqual, t('compared', { rows, found: counts || t('noDifference') }), ...problems.map(worded));
}

/** What a cut-over found of the rows. With none read, "no difference" would claim more than is known. */
export function comparedText(result: Result): string {
  const { rows, missing, extra, spared } = result;
  const compared = Boolean(rows || missing || extra) && verified({ ...result, problems: [] }).text;
  return [compared, spared && t('spared', { count: spared })].filter(Boolean).join('\n');
}

const OUTCOMES: Record<Operation['action'], (result: Result) => Outcome> = {
  ignore: handled,
  retry: handled,
  skip: handled,
  export: ({ rows = 0 }) => judged(true, t('rowCount', { count: rows })),
  resync: ({ rows = 0, written, stillDirty }) =>
    judged(
      !stillDirty,
      t('sentence', {
        text: [t('count-read', { count: rows }), counted({ written, stillDirty })].filter(Boolean).join(t('comma')),
      }),
    ),
  verify: verified,
  'catch-up': () => judged(true, t('caughtUp')),
  cutover: ({ ready = false, problems = [], warnings = [] }) =>
    judged(
      ready && warnings.length === 0,
      ready ? t('cutoverWasReady') : t('cutoverNotReady', { count: problems.length }),
      warnings.length > 0 && t('warningCount', { count: warnings.length }),
    ),
  'schema-apply': ({ problems = [] }) =>
    judged(problems.length === 0, t(problems.length === 0 ? 'schemaApplied' : 'schemaRefused'), ...problems),
};

export function operationOutcome({ action, status }: Operation, result: Result): Outcome {
  return status === 'failed'
    ? { type: 'error', text: result.error ? worded(result.error) : t('failed') }
    : OUTCOMES[action](result);
}

export function deliveryOutcome({ status, error, missed = [] }: Delivery): Outcome {
  const unreached = missed.map(({ name, reason }) => t(`missed-${reason}`, { name }));
  // Beside a message that was sent, the error only says in English who was missed.
  const text = [(status !== 'sent' && error) || t(status), ...unreached].join(' · ');
  return { type: status === 'failed' ? 'error' : missed.length > 0 ? 'warning' : 'success', text };
}
