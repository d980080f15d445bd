import {
  Alert,
  Box,
  Button,
  Checkbox,
  FormField,
  Input,
  SpaceBetween,
  SplitPanel,
  Textarea,
} from '@cloudscape-design/components';
import { useState } from 'react';
import type { DirtyRow, Table } from '../../client/index.ts';
import { useFeedback } from '../feedback.tsx';
import { t } from '../language.ts';
import { Handling, refusalOf } from '../parts/handling.tsx';
import { useSession } from '../session.ts';
import { reasonOf } from './reason.ts';

interface Props {
  task: string;
  row: DirtyRow;
  tables: Table[];
  /** With the row as it stands after a retry, or with nothing once it is gone. */
  onChange(row: DirtyRow | undefined): void;
}

export function RowPanel({ task: id, row, tables, onChange }: Props) {
  const { client, lacks } = useSession();
  const { follow } = useFeedback();
  const [edits, setEdits] = useState<Record<string, string | null>>({});
  const task = client.task(id);
  const own = tables.filter(({ source }) => source === row.table);
  const refusal = lacks('operator') ?? refusalOf('retry', own, true);
  const reload = async () => onChange(await task.dirtyRow(row.id).catch(() => undefined));
  const retry = async () => (await follow(task, () => task.retry({ ids: [row.id], set: edits }))) && reload();

  function field(name: string) {
    const value = Object.hasOwn(edits, name) ? (edits[name] ?? null) : (row.row?.[name] ?? null);
    const isKey = Object.hasOwn(row.key ?? {}, name);
    const edit = (next: string | null) => setEdits({ ...edits, [name]: next });
    // A one-line input would drop a value's line breaks.
    const Control = /[\r\n]|.{200}/.test(row.row?.[name] ?? '') ? Textarea : Input;
    return (
      <FormField
        key={name}
        stretch
        label={isKey ? `${name} (${t('key')})` : name}
        errorText={name.toLowerCase() === row.column?.toLowerCase() && reasonOf(row)}
        constraintText={row.unchanged?.includes(name) && t('unchangedValue')}
      >
        <div className="with-null">
          <Control
            value={value ?? ''}
            placeholder={value === null ? 'NULL' : ''}
            readOnly={isKey || !row.retryable}
            onChange={({ detail }) => edit(detail.value)}
          />
          {!isKey && row.retryable && (
            <Checkbox checked={value === null} onChange={({ detail }) => edit(detail.checked ? null : '')}>
              NULL
            </Checkbox>
          )}
        </div>
      </FormField>
    );
  }

  const facts = {
    op: row.op ?? '',
    phase: t(row.phase === 'full' ? 'full' : 'incrementalPhase'),
    attempts: row.attempts,
  };
  return (
    <SplitPanel
      header={`${row.table ?? t('task')} ${Object.values(row.key ?? {})
        .join(', ')
        .slice(0, 60)}`}
      closeBehavior="hide"
      hidePreferencesButton
    >
      <SpaceBetween size="m">
        <Alert type="error">
          <span className="verbatim">
            {row.message}
            {row.code && ` (${row.code})`}
          </span>
        </Alert>
        {row.op && <Box color="text-body-secondary">{t('rowFacts', facts)}</Box>}
        {row.raw !== undefined && (
          <Box variant="code">
            <span className="verbatim">{row.raw.slice(0, 20_000)}</span>
          </Box>
        )}
        {[...Object.keys(row.row ?? {}), ...(row.unchanged ?? [])].map(field)}
        {Object.keys(edits).length > 0 ? (
          <Button variant="primary" disabled={Boolean(refusal)} disabledReason={refusal} onClick={retry}>
            {t('correctAndRetry')}
          </Button>
        ) : (
          <Handling
            task={id}
            selection={{ ids: [row.id] }}
            count={1}
            tables={own}
            isRetryable={row.retryable}
            onDone={reload}
          />
        )}
      </SpaceBetween>
    </SplitPanel>
  );
}
