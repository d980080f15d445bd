import { Box, Container, FormField, Header, RadioGroup } from '@cloudscape-design/components';
import { useState } from 'react';
import { hoursIn } from '../../client/hours.ts';
import type { CutoverOptions } from '../../client/index.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { TextField } from '../parts/fields.tsx';
import { SaveForm } from '../parts/form.tsx';
import type { Rejection } from '../parts/rejection.tsx';
import { useShownTask } from '../parts/shown-task.ts';
import { useChecks } from '../verify/checks.tsx';

const ENDINGS = ['keep', 'finish', 'reverse'] as const;
type Ending = (typeof ENDINGS)[number];

interface Props {
  isUnderWay: boolean;
  onStart(options: CutoverOptions): Promise<unknown>;
}

export function CutoverForm({ isUnderWay, onStart }: Props) {
  const { task } = useShownTask();
  const { ask } = useFeedback();
  const { cutover } = useChecks();
  const [within, setWithin] = useState('');
  const [ending, setEnding] = useState<Ending>('keep');
  const [rejection, setRejection] = useState<Rejection>();
  const verb = t(ending === 'keep' ? 'cutover' : `ending-${ending}-verb`);

  async function start() {
    const verifiedWithinHours = hoursIn(within);
    const isUnreadable = within.trim() !== '' && verifiedWithinHours === undefined;
    setRejection(isUnreadable ? { summary: undefined, fields: { within: t('timeRule') } } : undefined);
    if (isUnreadable) return;
    const warning = (
      <>
        <Box variant="p">{t('finishWarning', { name: task.definition.name })}</Box>
        {ending === 'reverse' && <Box variant="p">{t('reverseWarning')}</Box>}
      </>
    );
    if (ending === 'keep' || (await ask(warning, verb)))
      await onStart({ verifiedWithinHours, finish: ending !== 'keep', reverse: ending === 'reverse' });
  }

  return (
    <Container header={<Header description={t('cutoverHint')}>{t('cutoverTab')}</Header>}>
      <SaveForm
        verb={verb}
        refusal={cutover.refusal ?? (isUnderWay ? t('cutoverUnderWay') : undefined)}
        rejection={rejection}
        onSave={start}
      >
        <div className="halves">
          <TextField
            label={t('verifiedWithin')}
            hint={t('verifiedWithinHint')}
            path="within"
            value={within}
            onChange={setWithin}
          />
          <FormField label={t('ifReady')}>
            <RadioGroup
              value={ending}
              items={ENDINGS.map((value) => ({
                value,
                label: t(`ending-${value}`),
                description: t(`ending-${value}-hint`),
              }))}
              onChange={({ detail }) => setEnding(detail.value as Ending)}
            />
          </FormField>
        </div>
      </SaveForm>
    </Container>
  );
}
