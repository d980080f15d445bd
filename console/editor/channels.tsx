import { Box, ColumnLayout, SpaceBetween } from '@cloudscape-design/components';
import type { ChannelInput, Delivery } from '../../client/index.ts';
import { ALERT_KINDS } from '../../lib/model/definition/alert-event.ts';
import { deliveryOutcome } from '../feedback/outcome.ts';
import { named, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { CheckField, ChoiceField, ListField, TextField, useIsLocked } from '../parts/fields.tsx';
import { useSession } from '../session.ts';
import type { ChannelDraft, SectionProps } from './draft.ts';
import { Fields, Section } from './section.tsx';
import { Trial } from './trial.tsx';

const PEOPLE = ['email', 'sms', 'platform'] as const;
const HOOKS = ['dingtalk', 'feishu', 'wecom', 'slack', 'webhook'] as const;
const SIGNED: ChannelDraft['type'][] = ['dingtalk', 'feishu', 'webhook'];

interface ChannelProps {
  path: string;
  channel: ChannelDraft;
  set(fields: Partial<ChannelDraft>): void;
}

function RecipientFields({ path, channel, set }: ChannelProps) {
  const list = (name: 'users' | 'departments' | 'roles' | 'custom', rule?: string) => (
    <ListField
      label={t(name)}
      path={`${path}.${name}`}
      rule={rule}
      value={channel[name]}
      onChange={(names) => set({ [name]: names })}
    />
  );
  return (
    <>
      {list('users')}
      {list('departments')}
      {list('roles')}
      {channel.type !== 'platform' && list('custom', t(channel.type === 'sms' ? 'phoneRule' : 'emailRule'))}
    </>
  );
}

const HookFields = ({ path, channel, set }: ChannelProps) => (
  <>
    <TextField
      label={t('webhookUrl')}
      path={`${path}.url`}
      rule={t('webhookRule')}
      value={channel.url}
      onChange={(url) => set({ url: url.trim() })}
    />
    {SIGNED.includes(channel.type) && (
      <TextField
        label={t('signingSecret')}
        path={`${path}.secret`}
        type="password"
        value={channel.secret}
        onChange={(secret) => set({ secret: secret || undefined })}
      />
    )}
  </>
);

export function ChannelsSection({ draft: { notify }, change, task }: SectionProps) {
  const { client } = useSession();
  const disabled = useIsLocked();
  const { channels, language, on = [...ALERT_KINDS] } = notify;
  const set = (fields: Partial<typeof notify>) => change({ notify: { ...notify, ...fields } });

  async function test(channel: ChannelInput) {
    const { deliveries } = await (task ? client.task(task).testAlert(channel) : client.testAlert(channel, language));
    return deliveryOutcome(deliveries[0] as Delivery);
  }

  function channelForm([place, channel]: [number, ChannelDraft]) {
    const replace = (next: ChannelDraft) => set({ channels: channels.with(place, next) });
    const path = `notify.channels.${place}`;
    const Details = HOOKS.some((hook) => hook === channel.type) ? HookFields : RecipientFields;
    return (
      <SpaceBetween key={place} size="s">
        <Fields>
          <ChoiceField
            label={t('channel')}
            path={path}
            rule={t('recipientRule')}
            value={channel.type}
            choices={named(...PEOPLE, ...HOOKS)}
            onChange={(type) => replace({ type })}
          />
          <Details path={path} channel={channel} set={(fields) => replace({ ...channel, ...fields })} />
        </Fields>
        <Trial verb={t('sendTest')} subject={channel} run={() => test(channel as ChannelInput)}>
          <Action disabled={disabled} onClick={() => set({ channels: channels.toSpliced(place, 1) })}>
            {t('remove')}
          </Action>
        </Trial>
      </SpaceBetween>
    );
  }

  const add = (
    <Action disabled={disabled} onClick={() => set({ channels: [...channels, { type: 'email' }] })}>
      {t('addChannel')}
    </Action>
  );
  return (
    <Section title={t('alerts')} actions={add}>
      <Fields>
        <ChoiceField
          label={t('language')}
          value={language}
          choices={[
            ['en', 'English'],
            ['zh', '中文'],
          ]}
          onChange={(next) => set({ language: next })}
        />
      </Fields>
      <fieldset>
        <Box variant="awsui-key-label" tagOverride="legend">
          {t('alertWhen')}
        </Box>
        <div className="checks">
          {ALERT_KINDS.map((kind) => (
            <CheckField
              key={kind}
              label={t(`on-${kind}`)}
              value={on.includes(kind)}
              onChange={(isOn) => set({ on: ALERT_KINDS.filter((one) => (one === kind ? isOn : on.includes(one))) })}
            />
          ))}
        </div>
      </fieldset>
      {channels.length > 0 && (
        <ColumnLayout borders="horizontal">{[...channels.entries()].map(channelForm)}</ColumnLayout>
      )}
    </Section>
  );
}
