import { ExpandableSection, SpaceBetween } from '@cloudscape-design/components';
import { type Client, RowkeeperError } from '../../client/index.ts';
import type { Outcome } from '../feedback/outcome.ts';
import { t } from '../language.ts';
import { CheckField, ChoiceField, Locked, LongTextField, NumberField, TextField } from '../parts/fields.tsx';
import { useSession } from '../session.ts';
import type { Place, SectionProps } from './draft.ts';
import { addressOf } from './draft.ts';
import { Fields } from './section.tsx';
import { Trial } from './trial.tsx';

type End = 'source' | 'target';

const EXAMPLES: Record<string, string> = {
  mysql: 'mysql://user:password@host/database',
  hive: 's3://bucket/path, webhdfs://user@host:9870/path',
};

const NO_ADDRESS = addressOf({ type: 'push' });

/** Asks the API to look at one end of the draft. */
export const discover = (
  client: Client,
  { draft, task }: Pick<SectionProps, 'draft' | 'task'>,
  end: End,
  match?: string,
) => client.discover({ [end]: draft[end], task, match });

export function Address({ end, ...section }: SectionProps & { end: End }) {
  const { client } = useSession();
  const { draft, change, isRunning } = section;
  const place = draft[end];
  const example = EXAMPLES[place.type] ?? 'postgres://user:password@host/database';

  const set = (fields: Partial<Place>) => change({ [end]: { ...place, ...fields } });
  const setAddress = (text: string) =>
    set(text.startsWith('arn:') ? { url: undefined, secretArn: text } : { ...NO_ADDRESS, url: text });

  async function test(): Promise<Outcome> {
    try {
      const problems = (await discover(client, section, end))[`${end}Problems`];
      return problems.length > 0
        ? { type: 'error', text: problems.join('\n') }
        : { type: 'success', text: t('connected') };
    } catch (error) {
      const refused = error instanceof RowkeeperError && error.fields.find(({ code }) => code === 'custom');
      if (refused)
        return { type: 'error', text: refused.path === `${end}.ca` ? t('caRule') : t('urlRule', { example }) };
      throw error;
    }
  }

  return (
    <SpaceBetween size="xs">
      <TextField
        label={t('url')}
        path={[end, `${end}.url`, `${end}.secretArn`]}
        hint={t(isRunning ? 'loginOnlyHint' : 'urlHint')}
        rule={t('urlRule', { example })}
        placeholder={example}
        value={place.url ?? place.secretArn}
        onChange={(text) => setAddress(text.trim())}
      />
      {place.secretArn && (
        <Locked when={isRunning}>
          <Fields>
            {(['host', 'database'] as const).map((name) => (
              <TextField
                key={name}
                label={t(name)}
                path={`${end}.${name}`}
                placeholder={t('fromSecret')}
                value={place[name]}
                onChange={(text) => set({ [name]: text || undefined })}
              />
            ))}
            <NumberField
              label={t('port')}
              path={`${end}.port`}
              most={65_535}
              placeholder={t('fromSecret')}
              value={place.port}
              onChange={(port) => set({ port })}
            />
            <ChoiceField<string | undefined>
              label="TLS"
              value={place.sslmode}
              choices={[[undefined, t('notSet')], ['verify-full'], ['verify-ca'], ['require'], ['disable']]}
              onChange={(sslmode) => set({ sslmode })}
            />
          </Fields>
        </Locked>
      )}
      {place.type !== 'hive' && (
        <ExpandableSection variant="inline" headerText={t('caAndIam')} defaultExpanded={Boolean(place.ca || place.iam)}>
          <SpaceBetween size="s">
            <LongTextField
              label={t('ca')}
              path={`${end}.ca`}
              hint={t('caHint')}
              rule={t('caRule')}
              placeholder="-----BEGIN CERTIFICATE-----"
              value={place.ca}
              onChange={(text) => set({ ca: text.trim() ? text : undefined })}
            />
            <CheckField
              label={t('iam')}
              hint={t('iamHint')}
              value={place.iam}
              onChange={(iam) => set({ iam: iam || undefined })}
            />
          </SpaceBetween>
        </ExpandableSection>
      )}
      <Trial verb={t('testConnection')} subject={place} run={test} />
    </SpaceBetween>
  );
}
