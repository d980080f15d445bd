import { useCollection } from '@cloudscape-design/collection-hooks';
import { Header, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { allItems, type SchemaDifference } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { number, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { Current } from '../parts/current.tsx';
import { List, loadedItems, PAGE_SIZE, Search } from '../parts/lists.tsx';
import { useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Status } from '../parts/status.tsx';
import { Copyable, Note, Verbatim } from '../parts/text.tsx';
import { useApi } from '../session.ts';

const DifferenceCell = ({ kind, name, reason }: SchemaDifference) => (
  <div>
    <Verbatim>{t('labelled', { label: t(`object-${kind}`), text: name })}</Verbatim>
    <Note>{reason}</Note>
  </div>
);

const effectOf = ({ blocking }: SchemaDifference) => (
  <Status status="attention" look={blocking ? 'error' : 'info'} label={t(blocking ? 'blocking' : 'notBlocking')} />
);

const statementOf = ({ sql, automatic }: SchemaDifference) =>
  sql && (
    <div>
      <Copyable text={sql} />
      {!automatic && <Note>{t('toWeigh')}</Note>}
    </div>
  );

export function SchemaTab() {
  const { api, task } = useShownTask();
  const barred = useRefusal(task);
  const { ask, follow } = useFeedback();
  // Each load reads the catalogs of both databases.
  const { data, error, isValidating, mutate } = useApi(['schema', task.id], () => allItems(api.schema), {
    poll: 'slowly',
  });
  const { items, filterProps, paginationProps } = useCollection(data ?? [], {
    filtering: { fields: ['table', 'name'] },
    pagination: { pageSize: PAGE_SIZE },
  });
  const count = data?.filter(({ automatic }) => automatic).length ?? 0;
  const apply = async () =>
    (await ask(t('applyWarning', { count }), t('applySchema'))) &&
    follow(api, () => api.applySchema({ confirm: true }));

  const actions = (
    <SpaceBetween direction="horizontal" size="xs">
      <Action iconName="refresh" ariaLabel={t('compareAgain')} loading={isValidating} onClick={() => mutate()} />
      <Action refusal={barred ?? (count > 0 ? undefined : t('nothingToApply'))} onClick={apply}>
        {t('applySchema')}
      </Action>
    </SpaceBetween>
  );
  return (
    <Current error={error}>
      <List<SchemaDifference>
        trackBy={undefined}
        empty={t(data?.length ? 'noMatch' : 'sameSchema')}
        {...loadedItems(data && items, error)}
        header={
          <Header counter={data && `(${number(data.length)})`} description={t('schemaHint')} actions={actions}>
            {t('differences')}
          </Header>
        }
        filter={<Search {...filterProps} label={t('findDifferences')} />}
        pagination={paginationProps.pagesCount > 1 && <Pagination {...paginationProps} />}
        columns={[
          { header: t('effect'), minWidth: 140, cell: effectOf },
          { header: t('table'), cell: ({ table }) => table },
          { header: t('difference'), isRowHeader: true, width: '35%', cell: DifferenceCell },
          { header: t('statement'), width: '40%', cell: statementOf },
        ]}
      />
    </Current>
  );
}
