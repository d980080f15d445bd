import { Header } from '@cloudscape-design/components';
import type { Difference, Operation } from '../../client/index.ts';
import { t } from '../language.ts';
import { PagedList } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Verbatim } from '../parts/text.tsx';

const keyText = ({ key }: Difference) =>
  Object.values(key)
    .map((value) => value ?? 'NULL')
    .join(', ');

export function Differences({ operation }: { operation: Operation }) {
  const { api, task } = useShownTask();
  const { missing, extra, different } = operation.result ?? {};
  if (!missing && !extra && !different) return null;
  return (
    <PagedList<Difference>
      source={['differences', task.id, operation.id]}
      load={(_, page) => api.differences(operation.id, page)}
      trackBy={undefined}
      header={<Header description={t('differencesKept')}>{t('differences')}</Header>}
      columns={[
        { header: t('key'), isRowHeader: true, cell: (one) => <Verbatim>{keyText(one)}</Verbatim> },
        { header: t('table'), cell: ({ table }) => table },
        { header: t('difference'), cell: ({ kind }) => t(`kind-${kind}`) },
        { header: t('columns'), cell: ({ columns }) => columns.join(', ') },
      ]}
    />
  );
}
