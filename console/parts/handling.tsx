import { Button, ButtonDropdown, SpaceBetween } from '@cloudscape-design/components';
import type { ReactNode } from 'react';
import type { ExportFormat, Selection, Table } from '../../client/index.ts';
import { useFeedback } from '../feedback.tsx';
import { t } from '../language.ts';
import { useSession } from '../session.ts';

const FORMATS: ExportFormat[] = ['csv', 'xlsx', 'ndjson'];

/** Why the action is not offered. Tables that are named must all offer it; otherwise one is enough. */
export function refusalOf(action: Table['actions'][number], tables: Table[], areNamed: boolean): string | undefined {
  const refusals = tables.flatMap(({ refusals }) => refusals[action] ?? []);
  const telling = refusals.find((refusal) => refusal !== 'no-dirty-rows') ?? refusals[0];
  return telling && (areNamed || refusals.length === tables.length) ? t(telling) : undefined;
}

interface Props {
  task: string;
  selection: Selection;
  /** How many dirty rows it holds, and the tables that they are in. */
  count: number;
  tables: Table[];
  inline?: boolean;
  isRetryable?: boolean;
  onDone?(): void;
  children?: ReactNode;
}

/** Retry, ignore and export, for any selection of dirty rows. */
export function Handling({ task: id, selection, count, tables, inline, isRetryable = true, onDone, children }: Props) {
  const { client, lacks } = useSession();
  const { ask, follow } = useFeedback();
  const task = client.task(id);
  const whyNot = (action: 'retry' | 'ignore' | 'export') =>
    lacks('operator') ??
    (count === 0 ? t('no-dirty-rows') : refusalOf(action, tables, !selection.all)) ??
    (action === 'retry' && !isRetryable ? t('not-retryable') : undefined);
  const offer = (action: Parameters<typeof whyNot>[0]) => ({
    disabled: Boolean(whyNot(action)),
    disabledReason: whyNot(action),
  });
  const run = async (start: Parameters<typeof follow>[1]) => (await follow(task, start)) && onDone?.();
  const ignore = async () =>
    (await ask(t('ignoreWarning', { count }), t('ignore'))) && run(() => task.ignore(selection));
  const variant = inline ? 'inline-link' : 'normal';
  return (
    <SpaceBetween direction="horizontal" size={inline ? 's' : 'xs'} alignItems="center">
      <Button variant={variant} {...offer('retry')} onClick={() => run(() => task.retry(selection))}>
        {t('retry')}
      </Button>
      <Button variant={variant} {...offer('ignore')} onClick={ignore}>
        {t('ignore')}
      </Button>
      <ButtonDropdown
        {...offer('export')}
        variant={inline ? 'inline-icon' : 'normal'}
        ariaLabel={t('export')}
        expandToViewport
        items={FORMATS.map((format) => ({ id: format, text: t('exportAs', { format: format.toUpperCase() }) }))}
        onItemClick={({ detail }) => follow(task, () => task.export(selection, detail.id as ExportFormat))}
      >
        {t('export')}
      </ButtonDropdown>
      {children}
    </SpaceBetween>
  );
}
