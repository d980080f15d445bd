import { ColumnLayout, Container, Header } from '@cloudscape-design/components';
import { t } from '../language.ts';
import { ChoiceField, ListField, TextField } from '../parts/fields.tsx';
import type { Draft, Place, SectionProps } from './draft.ts';

const EXAMPLES: Record<string, string> = {
  mysql: 'mysql://user:password@host/database',
  hive: 's3://bucket/path, webhdfs://user@host:9870/path',
};

const Address = ({ place, onChange }: { place: Place; onChange(place: Place): void }) => (
  <TextField
    label={t('url')}
    hint={t('urlHint')}
    placeholder={EXAMPLES[place.type] ?? 'postgres://user:password@host/database'}
    value={place.url ?? place.secretArn}
    onChange={(text) =>
      onChange({
        ...place,
        url: undefined,
        secretArn: undefined,
        [text.startsWith('arn:') ? 'secretArn' : 'url']: text.trim(),
      })
    }
  />
);

export function SourceSection({ draft, change }: SectionProps) {
  const { source, format, formatOptions = {} } = draft;
  const set = (fields: Partial<Place>) => change({ source: { ...source, ...fields } });
  const isDatabase = source.type === 'postgres' || source.type === 'mysql';
  const option = (name: keyof typeof formatOptions, ...values: string[]) => (
    <ChoiceField<string | undefined>
      label={t(name)}
      value={formatOptions[name]}
      choices={[[undefined, t('notSet')], ...values.map((value): [string] => [value])]}
      onChange={(value) => change({ formatOptions: { ...formatOptions, [name]: value } })}
    />
  );
  return (
    <Container header={<Header>{t('source')}</Header>}>
      <ColumnLayout columns={2}>
        <ChoiceField
          label={t('type')}
          value={source.type}
          choices={[
            ['push', t('push')],
            ['postgres', 'PostgreSQL'],
            ['mysql', 'MySQL, MariaDB'],
            ['kafka', 'Kafka'],
          ]}
          onChange={(type) => change({ source: { type, changes: { postgres: 'logical', mysql: 'push' }[type] } })}
        />
        {isDatabase && <Address place={source} onChange={set} />}
        {source.type === 'postgres' && (
          <ChoiceField
            label={t('changes')}
            value={source.changes}
            choices={[
              ['logical', t('logical')],
              ['push', t('push')],
            ]}
            onChange={(changes) => set({ changes })}
          />
        )}
        {isDatabase && (
          <ChoiceField<Draft['initialSync']>
            label={t('initialSync')}
            value={draft.initialSync}
            choices={[
              ['full', t('full-sync')],
              ['none', t('none')],
            ]}
            onChange={(initialSync) => change({ initialSync })}
          />
        )}
        {source.type === 'kafka' && (
          <ListField label={t('brokers')} value={source.brokers} onChange={(brokers) => set({ brokers })} />
        )}
        {source.type === 'kafka' && (
          <ListField label={t('topics')} value={source.topics} onChange={(topics) => set({ topics })} />
        )}
        {source.changes !== 'logical' && (
          <ChoiceField<Draft['format']>
            label={t('format')}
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
        )}
        {format === 'debezium' && option('decimals', 'string', 'base64')}
        {format === 'debezium' && option('timestamps', 'millis', 'micros')}
        {format === 'dms' && option('absentColumns', 'null', 'unchanged')}
      </ColumnLayout>
    </Container>
  );
}

export function TargetSection({ draft, change }: SectionProps) {
  const { target } = draft;
  const set = (fields: Partial<Place>) => change({ target: { ...target, ...fields } });
  return (
    <Container header={<Header>{t('target')}</Header>}>
      <ColumnLayout columns={2}>
        <ChoiceField
          label={t('type')}
          value={target.type}
          choices={[
            ['postgres', 'PostgreSQL'],
            ['mysql', 'MySQL, MariaDB'],
            ['gaussdb', 'GaussDB'],
            ['hive', 'Hive'],
          ]}
          onChange={(type) =>
            change({ target: { type, url: target.url, mode: type === 'hive' ? undefined : 'upsert' } })
          }
        />
        <Address place={target} onChange={set} />
        {(target.type === 'postgres' || target.type === 'gaussdb') && (
          <ChoiceField
            label={t('mode')}
            value={target.mode}
            choices={[['upsert'], ['copy'], ['load']]}
            onChange={(mode) => set({ mode, onBatchFailure: 'isolate' })}
          />
        )}
        {target.mode === 'copy' && (
          <ChoiceField
            label={t('onBatchFailure')}
            value={target.onBatchFailure}
            choices={[['isolate'], ['quarantine']]}
            onChange={(onBatchFailure) => set({ onBatchFailure })}
          />
        )}
        <ChoiceField<Draft['schemaChanges']>
          label={t('schemaChanges')}
          value={draft.schemaChanges}
          choices={[
            ['notify', t('notify')],
            ['apply', t('apply')],
          ]}
          onChange={(schemaChanges) => change({ schemaChanges })}
        />
        {(['softDeleteColumn', 'syncTimeColumn'] as const).map((name) => (
          <TextField
            key={name}
            label={t(name)}
            placeholder={t('none')}
            value={draft[name]}
            onChange={(text) => change({ [name]: text || null })}
          />
        ))}
      </ColumnLayout>
    </Container>
  );
}
