// What a table's entry says besides its names: its key, and the columns and rows that are copied.

import { SpaceBetween } from '@cloudscape-design/components';
import type { ReactNode } from 'react';
import { named, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { CheckField, ChoiceField, ListField, Locked, NumberField, TextField, useIsLocked } from '../parts/fields.tsx';
import { Fields } from './section.tsx';
import { type Condition, type MaskRule, OPERATORS, operandsOf, type TableDraft } from './table-draft.ts';

interface RuleListProps<Rule> {
  path: string;
  label: string;
  rules: Rule[];
  onChange(rules: Rule[]): void;
  children(rule: Rule, set: (fields: Partial<Rule>) => void): ReactNode;
}

export const RemoveButton = ({ onClick }: { onClick(): void }) => (
  <Action variant="icon" iconName="remove" ariaLabel={t('remove')} disabled={useIsLocked()} onClick={onClick} />
);

function RuleList<Rule extends { column: string }>({ path, label, rules, onChange, children }: RuleListProps<Rule>) {
  return [...rules.entries()].map(([place, rule]) => {
    const set = (fields: Partial<Rule>) => onChange(rules.with(place, { ...rule, ...fields }));
    return (
      <div key={place} className="line">
        <Fields>
          <TextField
            label={label}
            path={[
              path,
              ...['', ...OPERATORS.map((name) => `.${name}`)].map((test) => `${path}.${rule.column}${test}`),
            ]}
            value={rule.column}
            onChange={(column) => set({ column } as Partial<Rule>)}
          />
          {children(rule, set)}
        </Fields>
        <RemoveButton onClick={() => onChange(rules.toSpliced(place, 1))} />
      </div>
    );
  });
}

const takesList = (operator: Condition['operator']) => operator === 'in' || operator === 'notIn';

function ConditionFields({ operator, value, set }: Condition & { set(fields: Partial<Condition>): void }) {
  function changeOperator(next: Condition['operator']) {
    const values = operator === 'isNull' ? [] : [value].flat().filter((one) => one !== '');
    set({ operator: next, value: next === 'isNull' || (takesList(next) ? values : (values[0] ?? '')) });
  }

  return (
    <>
      <ChoiceField label={t('condition')} value={operator} choices={named(...OPERATORS)} onChange={changeOperator} />
      {operator === 'isNull' ? (
        <ChoiceField
          label={t('value')}
          value={value ? 'yes' : 'no'}
          choices={named('yes', 'no')}
          onChange={(answer) => set({ value: answer === 'yes' })}
        />
      ) : takesList(operator) ? (
        <ListField
          label={t('value')}
          onChange={(texts) => set({ value: operandsOf(texts) })}
          value={(value as unknown[]).map(String)}
        />
      ) : (
        <TextField
          label={t('value')}
          onChange={(text) => set({ value: operandsOf([text])[0] })}
          value={String(value)}
        />
      )}
    </>
  );
}

function MaskFields({ value, fixed = '', set }: MaskRule & { set(fields: Partial<MaskRule>): void }) {
  const choices = [
    ['hash', t('hash')],
    ['email', t('maskEmail')],
    ['redact', t('redact')],
    ['value', t('maskValue')],
    ['null', t('null')],
    ['keep', t('maskKeep')],
  ] as const;
  return (
    <>
      <ChoiceField<string>
        label={t('mask')}
        value={value}
        choices={choices}
        onChange={(next) => set({ value: next })}
      />
      {value === 'value' && (
        <TextField label={t('value')} value={String(fixed)} onChange={(text) => set({ fixed: text })} />
      )}
    </>
  );
}

interface Props {
  path: string;
  table: TableDraft;
  set(fields: Partial<TableDraft>): void;
  taskThreshold?: number;
  isFrozen: boolean;
  hasDirtyRows: boolean;
}

function AddButtons({ table: { rename, types, mask, where }, set }: Pick<Props, 'table' | 'set'>) {
  const disabled = useIsLocked();
  const add = (text: string, fields: Partial<TableDraft>) => (
    <Action iconName="add-plus" disabled={disabled} onClick={() => set(fields)}>
      {text}
    </Action>
  );
  return (
    <SpaceBetween direction="horizontal" size="xs">
      {add(t('addRename'), { rename: [...rename, { column: '', value: '' }] })}
      {add(t('addType'), { types: [...types, { column: '', value: '' }] })}
      {add(t('addMask'), { mask: [...mask, { column: '', value: 'hash' }] })}
      {add(t('addCondition'), { where: [...where, { column: '', operator: 'equals', value: '' }] })}
    </SpaceBetween>
  );
}

export function TableRules({ path, table, set, taskThreshold, isFrozen, hasDirtyRows }: Props) {
  const list = (name: 'key' | 'columns' | 'excludeColumns', label: string, placeholder: string) => (
    <ListField
      {...{ label, placeholder }}
      path={`${path}.${name}`}
      locked={isFrozen || (name === 'key' && hasDirtyRows)}
      hint={name === 'key' && hasDirtyRows ? t('keyHeld') : undefined}
      value={table[name]}
      onChange={(names) => set({ [name]: names.length > 0 ? names : undefined })}
    />
  );
  const texts = (name: 'rename' | 'types', label: string, valueLabel: string) =>
    table[name].length > 0 && (
      <RuleList path={`${path}.${name}`} label={label} rules={table[name]} onChange={(rules) => set({ [name]: rules })}>
        {({ value }, setRule) => (
          <TextField label={valueLabel} value={value} onChange={(next) => setRule({ value: next })} />
        )}
      </RuleList>
    );
  return (
    <SpaceBetween size="s">
      <Fields>
        {!table.keyless && list('key', t('keyColumns'), t('primaryKey'))}
        {list('columns', t('onlyColumns'), t('allColumns'))}
        {list('excludeColumns', t('excludeColumns'), t('none'))}
        <NumberField
          label={t('dirtyThreshold')}
          path={`${path}.dirtyThreshold`}
          most={100_000}
          placeholder={taskThreshold?.toString()}
          value={table.dirtyThreshold}
          onChange={(dirtyThreshold) => set({ dirtyThreshold })}
        />
      </Fields>
      <Locked when={isFrozen}>
        <SpaceBetween size="s">
          <CheckField
            label={t('keyless')}
            locked={hasDirtyRows}
            value={table.keyless}
            onChange={(keyless) => set({ keyless: keyless || undefined, key: undefined })}
          />
          {texts('rename', t('renamedColumn'), t('newName'))}
          {texts('types', t('typedColumn'), t('targetType'))}
          {table.mask.length > 0 && (
            <RuleList
              path={`${path}.mask`}
              label={t('maskedColumn')}
              rules={table.mask}
              onChange={(mask) => set({ mask })}
            >
              {(rule, setRule) => <MaskFields {...rule} set={setRule} />}
            </RuleList>
          )}
          {table.where.length > 0 && (
            <RuleList
              path={`${path}.where`}
              label={t('filteredColumn')}
              rules={table.where}
              onChange={(where) => set({ where })}
            >
              {(condition, setRule) => <ConditionFields {...condition} set={setRule} />}
            </RuleList>
          )}
          <AddButtons table={table} set={set} />
        </SpaceBetween>
      </Locked>
    </SpaceBetween>
  );
}
