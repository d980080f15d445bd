import { named, t } from '../language.ts';
import { ChoiceField, ListField, Locked, TextField } from '../parts/fields.tsx';
import { Address } from './address.tsx';
import { connectionOf, isDatabase, type Place, type SectionProps } from './draft.ts';
import { Fields, Section } from './section.tsx';

const LOGS: Record<string, 'logical' | 'binlog'> = { postgres: 'logical', mysql: 'binlog' };

function sourceOfType(type: string, old: Place): Place {
  if (type === 'kafka') return { type, brokers: [], topics: [] };
  const address = isDatabase(old) ? connectionOf(old) : { url: '' };
  return type === 'push' ? { type } : { type, changes: LOGS[type], ...address };
}

function FormatFields({ draft: { format, formatOptions = {} }, change }: SectionProps) {
  const set = (fields: object) => change({ formatOptions: { ...formatOptions, ...fields } });
  const option = (name: 'decimals' | 'timestamps' | 'absentColumns', ...values: string[]) => (
    <ChoiceField<string | undefined>
      label={t(name)}
      path={`formatOptions.${name}`}
      rule={t('required')}
      value={formatOptions[name]}
      choices={[[undefined, t('notSet')], ...values.map((value) => [value] as const)]}
      onChange={(value) => set({ [name]: value })}
    />
  );
  return (
    <>
      <ChoiceField
        label={t('format')}
        path="format"
        value={format}
        choices={[
          ['native', 'Rowkeeper'],
          ['debezium', 'Debezium'],
          ['canal', 'Canal'],
          ['maxwell', 'Maxwell'],
          ['dms', 'AWS DMS'],
        ]}
        onChange={(next) => change({ format: next })}
      />
      {format === 'debezium' && option('decimals', 'string', 'base64')}
      {format === 'debezium' && option('timestamps', 'millis', 'micros', 'nanos')}
      {format === 'dms' && option('absentColumns', 'null', 'unchanged')}
      {format === 'dms' && (
        <TextField
          label={t('beforeImagePrefix')}
          path="formatOptions.beforeImagePrefix"
          placeholder={formatOptions.beforeImagePrefix === null ? t('none') : 'BI_'}
          value={formatOptions.beforeImagePrefix}
          onChange={(text) => set({ beforeImagePrefix: text || undefined })}
        />
      )}
      {(format === 'canal' || formatOptions.timeZone) && (
        <TextField
          label={t('timeZone')}
          path="formatOptions.timeZone"
          rule={t('timeZoneRule')}
          placeholder="Asia/Shanghai"
          value={formatOptions.timeZone}
          onChange={(text) => set({ timeZone: text || undefined })}
        />
      )}
    </>
  );
}

export function SourceSection(section: SectionProps) {
  const { draft, change, isRunning } = section;
  const { source } = draft;
  const set = (fields: Partial<Place>) => change({ source: { ...source, ...fields } });
  const log = LOGS[source.type];
  const list = (name: 'brokers' | 'topics') => (
    <ListField
      label={t(name)}
      path={`source.${name}`}
      value={source[name]}
      onChange={(names) => set({ [name]: names })}
    />
  );
  return (
    <Section title={t('source')}>
      <Locked when={isRunning}>
        <Fields>
          <ChoiceField<string>
            label={t('type')}
            value={source.type}
            choices={[
              ['push', t('push')],
              ['postgres', 'PostgreSQL'],
              ['mysql', 'MySQL, MariaDB'],
              ['kafka', 'Kafka'],
            ]}
            onChange={(type) => change({ source: sourceOfType(type, source) })}
          />
          {log && (
            <>
              <ChoiceField<string>
                label={t('changes')}
                path="source.changes"
                value={source.changes}
                choices={named(log, 'push')}
                onChange={(changes) => set({ changes, ...(changes === 'push' && { publication: undefined }) })}
              />
              <ChoiceField
                label={t('initialSync')}
                path="initialSync"
                value={draft.initialSync}
                choices={[
                  ['full', t('full-sync')],
                  ['none', t('none')],
                ]}
                onChange={(initialSync) => change({ initialSync })}
              />
            </>
          )}
          {source.changes === 'logical' && (
            <TextField
              label={t('publication')}
              path="source.publication"
              hint={t('publicationHint')}
              placeholder={t('ownPublication')}
              value={source.publication}
              onChange={(text) => set({ publication: text || undefined })}
            />
          )}
          {source.type === 'kafka' && list('brokers')}
          {source.type === 'kafka' && list('topics')}
          {(!log || source.changes === 'push' || draft.format !== 'native') && <FormatFields {...section} />}
        </Fields>
      </Locked>
      {isDatabase(source) && <Address {...section} end="source" />}
    </Section>
  );
}
