import { Checkbox, FormField, Input, type InputProps, Select, Textarea } from '@cloudscape-design/components';
import { createContext, type ReactNode, useContext, useState } from 'react';
import { number, t } from '../language.ts';
import { useFieldError } from './rejection.tsx';

const IsLocked = createContext(false);
export const useIsLocked = () => useContext(IsLocked);

/** Disables the fields in it. */
export const Locked = ({ when, children }: { when: boolean; children: ReactNode }) => (
  <IsLocked.Provider value={useIsLocked() || when}>{children}</IsLocked.Provider>
);

interface Labelled {
  label: string;
  hint?: string;
  /** Its place in the request, by which the API names it in a refusal. */
  path?: string | string[];
  /** What it must hold, said when it is refused. */
  rule?: string;
  locked?: boolean;
}

interface Field<T, Changed = T> extends Labelled {
  value: T;
  onChange(value: Changed): void;
}

type Typed = Pick<InputProps, 'placeholder' | 'type' | 'autoFocus'>;

function Frame({ label, hint, path, rule = t('notAccepted'), children }: Labelled & { children: ReactNode }) {
  const error = useFieldError(path, rule);
  return (
    <FormField label={label} constraintText={error === hint ? undefined : hint} errorText={error} stretch>
      {children}
    </FormField>
  );
}

export function TextField({
  value,
  onChange,
  placeholder,
  type,
  autoFocus,
  ...frame
}: Field<string | null | undefined, string> & Typed) {
  return (
    <Frame {...frame} rule={value ? frame.rule : t('required')}>
      <Input
        {...{ placeholder, type, autoFocus }}
        value={value ?? ''}
        disabled={useIsLocked() || frame.locked}
        onChange={({ detail }) => onChange(detail.value)}
        autoComplete={false}
        spellcheck={false}
      />
    </Frame>
  );
}

export const LongTextField = ({
  value,
  onChange,
  placeholder,
  ...frame
}: Field<string | undefined, string> & Typed) => (
  <Frame {...frame}>
    <Textarea
      placeholder={placeholder}
      value={value ?? ''}
      disabled={useIsLocked() || frame.locked}
      onChange={({ detail }) => onChange(detail.value)}
      spellcheck={false}
    />
  </Frame>
);

export const NumberField = ({
  value,
  onChange,
  most,
  ...rest
}: Field<number | null | undefined, number | undefined> & Typed & { most: number }) => (
  <TextField
    hint={`1 – ${number(most)}`}
    rule={t('wholeNumber', { most })}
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

export function ListField({ value = [], onChange, ...rest }: Field<string[] | undefined, string[]> & Typed) {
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

export type Choice<T> = readonly [value: T, text?: string];

export function ChoiceField<const T extends string | number | null | undefined>({
  value,
  onChange,
  choices,
  ...frame
}: Omit<Field<T | undefined, NoInfer<T>>, 'value'> & { value: NoInfer<T> | undefined; choices: readonly Choice<T>[] }) {
  const options = choices.map(([choice, text], at) => ({ value: String(at), label: text ?? String(choice) }));
  return (
    <Frame {...frame}>
      <Select
        options={options}
        selectedOption={options[choices.findIndex(([choice]) => choice === value)] ?? null}
        disabled={useIsLocked() || frame.locked}
        filteringType={options.length > 12 ? 'auto' : 'none'}
        expandToViewport
        onChange={({ detail }) => onChange(choices[Number(detail.selectedOption.value)]?.[0] as T)}
      />
    </Frame>
  );
}

export function CheckField({ label, hint, locked, value = false, onChange }: Field<boolean | undefined, boolean>) {
  return (
    <Checkbox
      checked={value}
      description={hint}
      disabled={useIsLocked() || locked}
      onChange={({ detail }) => onChange(detail.checked)}
    >
      {label}
    </Checkbox>
  );
}
