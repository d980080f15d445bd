import { useCollection } from '@cloudscape-design/collection-hooks';
import { ExpandableSection, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { useState } from 'react';
import type { StartPlan } from '../../client/index.ts';
import type { Outcome } from '../feedback/outcome.ts';
import { t, worded } from '../language.ts';
import { List, PAGE_SIZE } from '../parts/lists.tsx';
import { Copyable, Note } from '../parts/text.tsx';
import { useSession } from '../session.ts';
import { type Draft, definitionOf } from './draft.ts';
import { Section } from './section.tsx';
import { Trial } from './trial.tsx';

type PlannedTable = StartPlan['tables'][number];

function outcomeOf({ canStart, needsConfirm, problems }: StartPlan): Outcome {
  if (!canStart) return { type: 'error', text: [t('planRefused'), ...problems.map(worded)].join('\n') };
  return needsConfirm ? { type: 'warning', text: t('planNeedsConfirm') } : { type: 'success', text: t('planWorks') };
}

const nameOf = ({ source, target }: PlannedTable) => (
  <div>
    {source}
    {target && <Note>→ {target}</Note>}
  </div>
);

const actionOf = ({ action, problems, sql, truncated }: PlannedTable) => (
  <div>
    {t(`plan-${action}`)}
    {problems.length > 0 && <Note>{worded(problems.join('\n'))}</Note>}
    {truncated && <Note>{t('planTruncated')}</Note>}
    {sql.length > 0 && (
      <ExpandableSection variant="inline" headerText={t('statementCount', { count: sql.length })}>
        <Copyable text={sql.join('\n')} />
      </ExpandableSection>
    )}
  </div>
);

function PlannedTables({ tables }: StartPlan) {
  const refusedFirst = tables.toSorted((a, b) => Number(b.action === 'refuse') - Number(a.action === 'refuse'));
  const { items, paginationProps } = useCollection(refusedFirst, { pagination: { pageSize: PAGE_SIZE } });
  return (
    <List
      variant="embedded"
      trackBy="source"
      items={items}
      pagination={paginationProps.pagesCount > 1 && <Pagination {...paginationProps} />}
      columns={[
        { header: t('table'), isRowHeader: true, width: '30%', cell: nameOf },
        { header: t('planAction'), cell: actionOf },
      ]}
    />
  );
}

/** A plan is shown only until the form changes. */
export function PlanSection({ id, draft }: { id: string; draft: Draft }) {
  const { client } = useSession();
  const [last, setLast] = useState<{ draft: Draft; plan: StartPlan }>();
  async function run(): Promise<Outcome> {
    setLast(undefined);
    const plan = await client.task(id).plan(definitionOf(draft));
    setLast({ draft, plan });
    return outcomeOf(plan);
  }
  return (
    <Section title={t('plan')} description={t('planHint')}>
      <SpaceBetween size="s">
        <Trial verb={t('showPlan')} subject={draft} run={run} />
        {last?.draft === draft && <PlannedTables {...last.plan} />}
      </SpaceBetween>
    </Section>
  );
}
