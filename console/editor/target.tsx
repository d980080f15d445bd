import { named, t } from '../language.ts';
import { ChoiceField, Locked, TextField } from '../parts/fields.tsx';
import { Address } from './address.tsx';
import type { Place, SectionProps } from './draft.ts';
import { connectionOf } from './draft.ts';
import { Fields, Section } from './section.tsx';

function targetOfType(type: string, old: Place): Place {
  if (type === 'hive') return { type, url: old.url ?? '' };
  const { triggers, create, names, zeroDates } = old;
  return { type, ...connectionOf(old), triggers, create, names, zeroDates, mode: 'upsert' };
}

/** Each with its label, the text of its default, and its other value with that one's text. */
const CREATION_OPTIONS = [
  ['create', 'createTables', 'createFull', 'bare', 'createBare'],
  ['names', 'targetNames', 'namesKept', 'lower', 'namesLower'],
  ['zeroDates', 'zeroDates', 'zeroDatesDirty', 'null', 'zeroDatesNull'],
] as const;

export function TargetSection(section: SectionProps) {
  const { draft, change, isRunning } = section;
  const { target } = draft;
  const set = (fields: Partial<Place>) => change({ target: { ...target, ...fields } });
  return (
    <Section title={t('target')}>
      <Locked when={isRunning}>
        <Fields>
          <ChoiceField<string>
            label={t('type')}
            value={target.type}
            choices={[
              ['postgres', 'PostgreSQL'],
              ['mysql', 'MySQL, MariaDB'],
              ['gaussdb', 'GaussDB'],
              ['hive', 'Hive'],
            ]}
            onChange={(type) => change({ target: targetOfType(type, target) })}
          />
          {(target.type === 'postgres' || target.type === 'gaussdb') && (
            <ChoiceField<string>
              label={t('mode')}
              value={target.mode}
              choices={[['upsert'], ['copy'], ['load']]}
              onChange={(mode) => set({ mode, onBatchFailure: 'isolate' })}
            />
          )}
          {target.mode === 'copy' && (
            <ChoiceField<string>
              label={t('onBatchFailure')}
              value={target.onBatchFailure}
              choices={named('isolate', 'quarantine')}
              onChange={(onBatchFailure) => set({ onBatchFailure })}
            />
          )}
          {target.type !== 'hive' && (
            <ChoiceField<string | undefined>
              label={t('triggers')}
              path="target.triggers"
              value={target.triggers}
              choices={[
                [undefined, t('skipShared')],
                ['skip', t('skipAll')],
                ['fire', t('fireAll')],
              ]}
              onChange={(triggers) => set({ triggers })}
            />
          )}
          {target.type !== 'hive' &&
            CREATION_OPTIONS.map(([name, label, defaultText, other, otherText]) => (
              <ChoiceField<string | undefined>
                key={name}
                label={t(label)}
                path={`target.${name}`}
                value={target[name] === other ? other : undefined}
                choices={[
                  [undefined, t(defaultText)],
                  [other, t(otherText)],
                ]}
                onChange={(value) => set({ [name]: value })}
              />
            ))}
          <ChoiceField
            label={t('consistency')}
            value={draft.consistency}
            choices={[
              ['related', t('relatedTables')],
              ['task', t('allTables')],
            ]}
            onChange={(consistency) => change({ consistency })}
          />
          <ChoiceField
            label={t('schemaChanges')}
            value={draft.schemaChanges}
            choices={named('notify', 'apply', 'mirror')}
            onChange={(schemaChanges) => change({ schemaChanges })}
          />
          {(['softDeleteColumn', 'syncTimeColumn'] as const).map((name) => (
            <TextField
              key={name}
              label={t(name)}
              path={name}
              placeholder={t('none')}
              value={draft[name]}
              onChange={(text) => change({ [name]: text || null })}
            />
          ))}
        </Fields>
      </Locked>
      <Address {...section} end="target" />
    </Section>
  );
}
