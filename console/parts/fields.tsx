import { FormField, Input, type InputProps, Select } from '@cloudscape-design/components';
import { useState } from 'react';
import { t } from '../language.ts';

interface Field<T> {
  label: string;
  hint?: string;
  value: T;
  onChange(value: T): void;
}

type Extras = Pick<InputProps, 'placeholder' | 'type' | 'disabled' | 'autoFocus'>;

export const TextField = ({
  label,
  hint,
  value,
  onChange,
  ...input
}: Omit<Field<string>, 'value'> & Extras & { value: string | null | undefined }) => (
  <FormField label={label} constraintText={hint} stretch>
    <Input
      value={value ?? ''}
      onChange={({ detail }) => onChange(detail.value)}
      autoComplete={false}
      spellcheck={false}
      {...input}
    />
  </FormField>
);

export const NumberField = ({ value, onChange, ...rest }: Field<number | undefined> & Extras) => (
  <TextField
    {...rest}
    type="number"
    value={value?.toString()}
    onChange={(text) => onChange(text === '' ? undefined : Number(text))}
  />
);

const split = (text: string) =>
  text
    .split(/[,，]/)
    .map((part) => part.trim())
    .filter(Boolean);

export function ListField({
  value = [],
  onChange,
  ...rest
}: Omit<Field<string[]>, 'value'> & Extras & { value: string[] | undefined }) {
  // What is being typed, such as a closing comma, is shown for as long as it means the same list.
  const [typed, setTyped] = useState('');
  const change = (text: string) => {
    setTyped(text);
    onChange(split(text));
  };
  return (
    <TextField
      placeholder={t('commas')}
      {...rest}
      value={split(typed).join() === value.join() ? typed : value.join(', ')}
      onChange={change}
    />
  );
}

export function ChoiceField<T extends string | null | undefined>({
  label,
  hint,
  value,
  onChange,
  choices,
}: Field<T> & { choices: [T, string?][] }) {
  const options = choices.map(([choice, text], at) => ({ value: String(at), label: text ?? String(choice) }));
  return (
    <FormField label={label} constraintText={hint} stretch>
      <Select
        options={options}
        selectedOption={options[choices.findIndex(([choice]) => choice === value)] ?? null}
        onChange={({ detail }) => onChange(choices[Number(detail.selectedOption.value)]?.[0] as T)}
      />
    </FormField>
  );
}
