import { DateRangePicker, type DateRangePickerProps, FormField, StatusIndicator } from '@cloudscape-design/components';
import { useState } from 'react';
import type { LogLine } from '../../client/index.ts';
import { locale, t } from '../language.ts';
import { ChoiceField } from '../parts/fields.tsx';
import { PagedList } from '../parts/lists.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { Verbatim } from '../parts/text.tsx';
import { TIME_COLUMN } from './alerts.tsx';

type Range = DateRangePickerProps.Value | null;

const LEVEL_LOOKS = { ERROR: 'error', WARN: 'warning', INFO: 'info' } as const;
const UNIT_SECONDS = {
  second: 1,
  minute: 60,
  hour: 3600,
  day: 86_400,
  week: 604_800,
  month: 2_592_000,
  year: 31_536_000,
};
const RECENT = (
  [
    [15, 'minute'],
    [1, 'hour'],
    [6, 'hour'],
    [1, 'day'],
  ] as const
).map(([amount, unit]) => ({
  type: 'relative' as const,
  key: `${amount} ${unit}`,
  amount,
  unit,
}));

function boundsOf(range: Range): { since?: string; until?: string } {
  if (!range) return {};
  // The picker's end is a whole second, and lines have milliseconds.
  if (range.type === 'absolute')
    return { since: range.startDate, until: new Date(Date.parse(range.endDate) + 999).toISOString() };
  return { since: new Date(Date.now() - range.amount * UNIT_SECONDS[range.unit] * 1000).toISOString() };
}

function judge(range: Range): DateRangePickerProps.ValidationResult {
  const isValid =
    range?.type === 'absolute' ? Date.parse(range.startDate) <= Date.parse(range.endDate) : (range?.amount ?? 0) > 0;
  return isValid ? { valid: true } : { valid: false, errorMessage: t('rangeRule') };
}

export function LogsTab() {
  const { api, task, tables } = useShownTask();
  const [level, setLevel] = useState<LogLine['level']>('INFO');
  const [table, setTable] = useState<string>();
  const [range, setRange] = useState<Range>(null);
  const filters = (
    <div className="fields">
      <ChoiceField
        label={t('level')}
        value={level}
        choices={[['INFO', t('allLevels')], ['WARN', 'WARN, ERROR'], ['ERROR']]}
        onChange={setLevel}
      />
      <ChoiceField<string | undefined>
        label={t('table')}
        value={table}
        choices={[[undefined, t('allTables')], ...tables.map(({ source }) => [source] as const)]}
        onChange={setTable}
      />
      <FormField label={t('time')} stretch>
        <DateRangePicker
          locale={locale}
          value={range}
          placeholder={t('anyTime')}
          relativeOptions={RECENT}
          isValidRange={judge}
          hideTimeOffset
          expandToViewport
          onChange={({ detail }) => setRange(detail.value)}
        />
      </FormField>
    </div>
  );
  return (
    <PagedList<LogLine>
      source={['logs', task.id, level, table, range]}
      load={(_, page) => api.logs({ ...page, level, table, ...boundsOf(range) })}
      contentDensity="compact"
      header={filters}
      empty={t(level === 'INFO' && !table && !range ? 'nothing' : 'noMatch')}
      columns={[
        TIME_COLUMN,
        {
          header: t('level'),
          cell: (line) => (
            <StatusIndicator type={LEVEL_LOOKS[line.level]} wrapText={false}>
              {line.level}
            </StatusIndicator>
          ),
        },
        { header: t('table'), cell: (line) => line.table },
        {
          header: t('message'),
          isRowHeader: true,
          minWidth: 260,
          cell: ({ message }) => <Verbatim>{message}</Verbatim>,
        },
      ]}
    />
  );
}
