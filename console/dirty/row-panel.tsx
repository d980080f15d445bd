import { Alert, Box, SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import { allItems, type DirtyRow, type Operation } from '../../client/index.ts';
import { unique } from '../../lib/general/collections.ts';
import { t } from '../language.ts';
import { hasStatus } from '../loading.ts';
import { Action } from '../parts/action.tsx';
import { ChoiceField } from '../parts/fields.tsx';
import { SaveForm } from '../parts/form.tsx';
import { Panel } from '../parts/panel.tsx';
import { useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Note, Verbatim } from '../parts/text.tsx';
import { useApi } from '../session.ts';
import { useUnsavedWork } from '../unsaved.ts';
import { useHandler } from './handler.tsx';
import { Handling } from './handling.tsx';
import { keyText, linesOf } from './reason.ts';
import { RowWaits } from './roots.tsx';
import { type Edit, editedValue, storedValue, ValueField } from './value-field.tsx';

const RAW_CHARACTERS = 20_000;

/** The row as it stands, and whether it still does. */
function usePresentRow(opened: DirtyRow) {
  const { api, task, asOf } = useShownTask();
  const { data } = useApi(
    ['row', opened.id, asOf, task.counters.dirty],
    () => api.dirtyRow(opened.id).catch((error) => (hasStatus(error, 404) ? null : Promise.reject(error))),
    { poll: false, keepPrevious: true },
  );
  return { row: data ?? opened, isGone: data === null };
}

function columnsOf({ row, unchanged = [], truncated = {}, column }: DirtyRow): string[] {
  const own = [...Object.keys(row ?? {}), ...Object.keys(truncated), ...unchanged];
  const isLacking = row && column && !own.some((name) => name.toLowerCase() === column.toLowerCase());
  return isLacking ? [...own, column] : own;
}

function AddColumn({ table, shown, onAdd }: { table: string; shown: string[]; onAdd(column: string): void }) {
  const { api, task } = useShownTask();
  const { data = [] } = useApi(['columns', task.id, table], () => allItems(api.table(table).columns), { poll: false });
  const lacking = data.filter(
    ({ name, key }) => !key && !shown.some((one) => one.toLowerCase() === name.toLowerCase()),
  );
  if (lacking.length === 0) return null;
  return (
    <ChoiceField<string>
      label={t('addColumn')}
      value={undefined}
      choices={lacking.map(({ name }) => [name])}
      onChange={onAdd}
    />
  );
}

interface Props {
  opened: DirtyRow;
  onOpen(row: DirtyRow): void;
  onHandled(): void;
}

export function RowPanel({ opened, onOpen, onHandled }: Props) {
  const barred = useRefusal(useShownTask().task);
  const { row, isGone } = usePresentRow(opened);
  const [edits, setEdits] = useState(new Map<string, Edit>());
  const handling = { lines: linesOf([row]), selection: { ids: [row.id] } };
  const handler = useHandler(handling.lines, handling.selection);
  const corrections = [...edits]
    .map(([column, edit]) => [column, editedValue(edit)] as const)
    .filter(([column, value]) => value !== storedValue(row, column));
  const isEdited = corrections.length > 0;
  useUnsavedWork(isEdited && !isGone);

  const columns = unique([...columnsOf(row), ...edits.keys()]);
  const isEditable = row.retryable && !isGone && !barred;
  const setEdit = (column: string, edit: Edit) => setEdits(new Map(edits).set(column, edit));
  const gone = isGone ? t('rowGone') : undefined;
  // A row that failed again, or was superseded first, stays open to say so.
  const closeIfTaken = (operation?: Operation) =>
    (operation?.result?.written || operation?.result?.ignored) && onHandled();
  const facts = {
    op: row.op ?? '',
    phase: t(row.phase === 'full' ? 'full' : 'incrementalPhase'),
    attempts: row.attempts,
  };
  return (
    <Panel header={`${row.table ?? t('noTable')} ${keyText(row)}`}>
      <SpaceBetween size="m">
        <Alert type={gone ? 'warning' : 'error'}>
          <Verbatim>{gone ?? `${row.message}${row.code ? ` (${row.code})` : ''}`}</Verbatim>
        </Alert>
        {row.correctionError && !gone && (
          <Alert type="warning" header={t('correctionRefused')}>
            <Verbatim>{row.correctionError}</Verbatim>
          </Alert>
        )}
        {!gone && <RowWaits row={row} onOpen={onOpen} />}
        <Handling {...handling} refusal={gone ?? (isEdited ? t('undoFirst') : undefined)} onHandled={closeIfTaken} />
        {row.op && <Note>{t('rowFacts', facts)}</Note>}
        {row.raw !== undefined && (
          <Box variant="code">
            <Verbatim>{row.raw.slice(0, RAW_CHARACTERS)}</Verbatim>
          </Box>
        )}
        {columns.length > 0 && (
          <SaveForm
            verb={t(handler.startsFirst ? 'startAndCorrect' : 'correctAndRetry')}
            refusal={gone ?? handler.refusals.retry ?? (isEdited ? undefined : t('editFirst'))}
            otherActions={
              isEdited && (
                <Action variant="link" onClick={() => setEdits(new Map())}>
                  {t('undo')}
                </Action>
              )
            }
            onSave={() => handler.retry({ set: Object.fromEntries(corrections) }).then(closeIfTaken)}
          >
            <SpaceBetween size="s">
              {columns.map((column) => (
                <ValueField
                  key={column}
                  {...{ row, column, isEditable }}
                  edit={edits.get(column)}
                  onChange={(edit) => setEdit(column, edit)}
                />
              ))}
              {isEditable && row.table && row.op !== 'delete' && (
                <AddColumn table={row.table} shown={columns} onAdd={(column) => setEdit(column, { isNull: false })} />
              )}
            </SpaceBetween>
          </SaveForm>
        )}
      </SpaceBetween>
    </Panel>
  );
}
