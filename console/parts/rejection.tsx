// Why a form was not saved, in the console's own words where it can tell the field.
import { ExpandableSection } from '@cloudscape-design/components';
import {
  createContext,
  type Dispatch,
  type ReactNode,
  type SetStateAction,
  useContext,
  useLayoutEffect,
  useState,
} from 'react';
import { RowkeeperError } from '../../client/index.ts';
import { ErrorText } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { hasStatus } from '../loading.ts';
import { Action } from './action.tsx';
import { Listing } from './text.tsx';

/** By each field's path in the request. Null leaves the wording to the field, which knows its rule. */
type Fields = Record<string, string | null>;

export interface Rejection {
  summary: ReactNode;
  fields: Fields;
}

const NO_FIELDS: Fields = {};

export const FieldErrors = createContext(NO_FIELDS);

/** The paths whose faults are shown at a field, once for each such field. */
const Marked = createContext<string[]>([]);
const SetMarked = createContext<Dispatch<SetStateAction<string[]>>>(() => {});

export function RejectedFields({ fields = NO_FIELDS, children }: { fields?: Fields; children: ReactNode }) {
  const [marked, setMarked] = useState<string[]>([]);
  return (
    <FieldErrors.Provider value={fields}>
      <SetMarked.Provider value={setMarked}>
        <Marked.Provider value={marked}>{children}</Marked.Provider>
      </SetMarked.Provider>
    </FieldErrors.Provider>
  );
}

/** A list is at fault with any of its items. */
const fieldAt = (path: string) => [path, path.replace(/\.\d+$/, '')];

export function useFieldError(paths: string | string[] = [], rule: string): string | undefined {
  const [fields, setMarked] = [useContext(FieldErrors), useContext(SetMarked)];
  const at = Object.keys(fields).find((one) => fieldAt(one).some((path) => [paths].flat().includes(path)));
  useLayoutEffect(() => {
    if (at === undefined) return;
    setMarked((all) => [...all, at]);
    return () => setMarked((all) => all.toSpliced(all.indexOf(at), 1));
  }, [at, setMarked]);
  return at === undefined ? undefined : (fields[at] ?? rule);
}

/** The API may refuse what has no field, or one on another page of a list. That is spelt out. */
function FieldSummary({ error }: { error: RowkeeperError }) {
  const marked = useContext(Marked);
  const unmarked = error.fields.filter(({ path }) => !marked.includes(path));
  const lead = t(marked.length > 0 ? 'correctFields' : 'notSaved');
  if (unmarked.length > 0) {
    const lines = unmarked.map(({ path, message }) => (path ? t('labelled', { label: path, text: message }) : message));
    return <Listing lead={lead} lines={lines} />;
  }
  return (
    <>
      {lead}
      <ExpandableSection variant="inline" headerText={t('apiAnswer')}>
        <ErrorText error={error} />
      </ExpandableSection>
    </>
  );
}

export const rejectField = (path: string, text: string | null = null): Rejection => ({
  summary: t('correctFields'),
  fields: { [path]: text },
});

/** `reload` starts a form for something stored again from its present state; a form for something new has none. */
export function rejectionOf(error: Error, reload?: () => unknown): Rejection {
  if (hasStatus(error, 412)) {
    if (!reload) return rejectField('id', t('idTaken'));
    const summary = (
      <>
        {t('changedMeanwhile')}{' '}
        <Action variant="inline-link" wrapText onClick={reload}>
          {t('loadPresent')}
        </Action>
      </>
    );
    return { summary, fields: {} };
  }
  if (!(error instanceof RowkeeperError) || error.fields.length === 0)
    return { summary: <ErrorText error={error} />, fields: {} };
  const fields = error.fields.map(({ path, code }) => [path, code === 'frozen' ? t('frozenField') : null]);
  return { summary: <FieldSummary error={error} />, fields: Object.fromEntries(fields) };
}
