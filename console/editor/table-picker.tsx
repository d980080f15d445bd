import { useCollection } from '@cloudscape-design/collection-hooks';
import { Alert, Box, Modal, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { useMemo, useState } from 'react';
import type { Discovery } from '../../client/index.ts';
import { ErrorText } from '../feedback/feedback.tsx';
import { number, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { List, loadedItems, Search, useTicks } from '../parts/lists.tsx';
import { Listing, Note } from '../parts/text.tsx';
import { useApi } from '../session.ts';
import { discover } from './address.tsx';
import { whySettled } from './coverage.ts';
import type { SectionProps } from './draft.ts';

type Found = Discovery['tables'][number];

const PAGE_SIZE = 10;

interface Props extends SectionProps {
  onPick(names: string[]): void;
  onClose(): void;
}

export function TablePicker({ onPick, onClose, ...section }: Props) {
  const { draft } = section;
  const [match, setMatch] = useState<string>();
  const { data, error } = useApi(
    ['discovery', draft.source, match],
    (client) => discover(client, section, 'source', match),
    { poll: false },
  );
  const { items, allPageItems, filterProps, paginationProps } = useCollection(data?.tables ?? [], {
    filtering: { fields: ['source'] },
    pagination: { pageSize: PAGE_SIZE },
  });
  const { ticked: picked, tickProps } = useTicks({ page: items }, ({ source }) => source);
  const settled = useMemo(
    () => new Map(data?.tables.map(({ source }) => [source, whySettled(draft.tables, source)])),
    [data, draft.tables],
  );
  const isSettled = ({ source }: Found) => Boolean(settled.get(source));
  // The API lists only so many tables, so past that the search is its work.
  const searchesRemotely = match !== undefined || (data !== undefined && data.total > data.tables.length);

  function add(tables: readonly Found[]) {
    onPick(tables.map(({ source }) => source));
    onClose();
  }

  const addable = allPageItems.filter((table) => !isSettled(table));
  const footer = (
    <Box float="right">
      <SpaceBetween direction="horizontal" size="xs">
        <Action variant="link" onClick={onClose}>
          {t('cancel')}
        </Action>
        <Action disabled={addable.length === 0} onClick={() => add(addable)}>
          {t('addAll', { count: addable.length })}
        </Action>
        <Action variant="primary" disabled={picked.length === 0} onClick={() => add(picked)}>
          {t('addPicked', { count: picked.length })}
        </Action>
      </SpaceBetween>
    </Box>
  );
  function nameCell({ source, problems }: Found) {
    const why = settled.get(source);
    return (
      <div>
        {source}
        {(why ? [t(why)] : problems).map((note) => (
          <Note key={note}>{note}</Note>
        ))}
      </div>
    );
  }
  return (
    <Modal
      visible
      size="large"
      header={t('pickTables')}
      closeAriaLabel={t('close')}
      footer={footer}
      onDismiss={({ detail }) => detail.reason !== 'overlay' && onClose()}
    >
      {(error || Boolean(data?.sourceProblems.length)) && (
        <Alert type="error">
          {error ? <ErrorText error={error} /> : <Listing lines={data?.sourceProblems ?? []} />}
        </Alert>
      )}
      <List<Found>
        empty={t('noMatch')}
        {...loadedItems(data && items, error)}
        variant="embedded"
        contentDensity="compact"
        {...tickProps}
        isItemDisabled={isSettled}
        filter={
          <Search
            {...filterProps}
            label={t('findTables')}
            onDelayedChange={({ detail }) => searchesRemotely && setMatch(`*${detail.filteringText}*`)}
          />
        }
        pagination={paginationProps.pagesCount > 1 && <Pagination {...paginationProps} />}
        columns={[
          { header: t('table'), isRowHeader: true, cell: nameCell },
          { header: t('key'), cell: ({ primaryKey }) => primaryKey.join(', ') || t('noKey') },
          { header: t('aboutRows'), cell: ({ estimatedRows }) => number(estimatedRows) },
        ]}
      />
    </Modal>
  );
}
