import { useCollection } from '@cloudscape-design/collection-hooks';
import { ColumnLayout, ExpandableSection, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { useContext, useEffect, useState } from 'react';
import { number, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { ListField, Locked, TextField, useIsLocked } from '../parts/fields.tsx';
import { FieldErrors } from '../parts/rejection.tsx';
import { isDatabase, type SectionProps } from './draft.ts';
import { RemoveButton, TableRules } from './rules.tsx';
import { Fields, Section } from './section.tsx';
import { newTable, type TableDraft } from './table-draft.ts';
import { TablePicker } from './table-picker.tsx';

const PAGE_SIZE = 10;

const pageOf = (place: number) => Math.floor(place / PAGE_SIZE) + 1;

const countRules = ({
  key,
  keyless,
  columns,
  excludeColumns,
  dirtyThreshold,
  rename,
  types,
  mask,
  where,
}: TableDraft) =>
  [key, keyless, columns, excludeColumns?.length, dirtyThreshold, ...rename, ...types, ...mask, ...where].filter(
    Boolean,
  ).length;

function TableLine({
  place,
  table,
  draft,
  change,
  isRunning,
  dirtyTables,
}: SectionProps & { place: number; table: TableDraft }) {
  const { tables } = draft;
  const { line } = table;
  const path = `tables.${place}`;
  const [isOpen, setOpen] = useState(false);
  const hasBadRule = Object.keys(useContext(FieldErrors)).some(
    (at) => at.startsWith(`${path}.`) && !/^tables\.\d+\.(source|target|except)/.test(at),
  );
  const isFrozen = isRunning && line.isStored;
  const set = (fields: Partial<TableDraft>) => change({ tables: tables.with(place, { ...table, ...fields }) });
  const rules = countRules(table);
  return (
    <SpaceBetween size="xs">
      <Locked when={isFrozen}>
        <div className="line">
          <Fields>
            <TextField
              label={t('sourceTable')}
              path={`${path}.source`}
              rule={t('tableRule')}
              placeholder="shop.orders"
              value={table.source}
              onChange={(source) => set({ source, ...(line.hasDefaultTarget && { target: undefined }) })}
            />
            <TextField
              label={t('targetTable')}
              path={`${path}.target`}
              placeholder={t('namedAsSource')}
              value={table.target}
              onChange={(text) => set({ target: text || undefined, line: { ...line, hasDefaultTarget: !text } })}
            />
            {(table.source?.includes('*') || table.except) && (
              <ListField
                label={t('except')}
                path={`${path}.except`}
                value={table.except}
                onChange={(names) => set({ except: names.length > 0 ? names : undefined })}
              />
            )}
          </Fields>
          <RemoveButton onClick={() => change({ tables: tables.toSpliced(place, 1) })} />
        </div>
      </Locked>
      <ExpandableSection
        variant="inline"
        headerText={rules > 0 ? `${t('tableRules')} (${rules})` : t('tableRules')}
        expanded={isOpen || hasBadRule}
        onChange={({ detail }) => setOpen(detail.expanded)}
      >
        <TableRules
          path={path}
          table={table}
          set={set}
          taskThreshold={draft.dirtyThreshold}
          isFrozen={isFrozen}
          hasDirtyRows={dirtyTables.includes(table.source ?? '')}
        />
      </ExpandableSection>
    </SpaceBetween>
  );
}

export function TablesSection(section: SectionProps) {
  const { draft, change } = section;
  const { tables, source } = draft;
  const { items, paginationProps, actions } = useCollection([...tables.entries()], {
    pagination: { pageSize: PAGE_SIZE },
  });
  const [isPicking, setPicking] = useState(false);
  const disabled = useIsLocked();
  const errors = useContext(FieldErrors);

  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new refusal turns the page
  useEffect(() => {
    const [place] = Object.keys(errors).flatMap((path) => path.match(/^tables\.(\d+)/)?.[1] ?? []);
    if (place) actions.setCurrentPage(pageOf(Number(place)));
  }, [errors]);

  function add(kept: TableDraft[], names: string[]) {
    change({ tables: [...kept, ...names.map((name) => newTable(name))] });
    actions.setCurrentPage(pageOf(kept.length));
  }

  const buttons = (
    <SpaceBetween direction="horizontal" size="xs">
      {isDatabase(source) && (
        <Action disabled={disabled} onClick={() => setPicking(true)}>
          {t('pickTables')}
        </Action>
      )}
      <Action disabled={disabled} onClick={() => add(tables, [''])}>
        {t('addTable')}
      </Action>
    </SpaceBetween>
  );
  return (
    <Section
      title={t('tables')}
      counter={`(${number(tables.length)})`}
      description={isDatabase(source) && t('patternHint')}
      actions={buttons}
    >
      <ColumnLayout borders="horizontal">
        {items.map(([place, table]) => (
          <TableLine key={table.line.id} {...section} place={place} table={table} />
        ))}
      </ColumnLayout>
      {tables.length > PAGE_SIZE && <Pagination {...paginationProps} />}
      {isPicking && (
        <TablePicker
          {...section}
          onClose={() => setPicking(false)}
          onPick={(names) =>
            add(
              tables.filter((table) => table.source),
              names,
            )
          }
        />
      )}
    </Section>
  );
}
