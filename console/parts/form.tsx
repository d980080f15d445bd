import { Form, type FormProps, SpaceBetween } from '@cloudscape-design/components';
import { type FormEvent, type ReactNode, useEffect, useRef } from 'react';
import { t } from '../language.ts';
import { Action, useOneAtATime } from './action.tsx';
import { RejectedFields, type Rejection } from './rejection.tsx';

interface Props extends Pick<FormProps, 'header' | 'errorText' | 'children'> {
  verb?: string;
  refusal?: string;
  rejection?: Rejection;
  otherActions?: ReactNode;
  onSave(): unknown;
}

/** Enter saves it. What the API rejected is marked at its field, and the first such field takes the focus. */
export function SaveForm({ verb = t('save'), refusal, rejection, otherActions, onSave, ...form }: Props) {
  const { isBusy, run } = useOneAtATime();
  const element = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (rejection) element.current?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus();
  }, [rejection]);

  function submit(event: FormEvent) {
    event.preventDefault();
    if (!refusal) void run(onSave);
  }

  const actions = (
    <SpaceBetween direction="horizontal" size="xs">
      {otherActions}
      <Action variant="primary" formAction="submit" loading={isBusy} refusal={refusal}>
        {verb}
      </Action>
    </SpaceBetween>
  );
  return (
    <form ref={element} noValidate onSubmit={submit}>
      <RejectedFields fields={rejection?.fields}>
        <Form errorText={rejection?.summary} {...form} actions={actions} />
      </RejectedFields>
    </form>
  );
}
