import { useCollection } from '@cloudscape-design/collection-hooks';
import { ColumnLayout, ExpandableSection, Pagination, SpaceBetween } from '@cloudscape-design/components';
import { useContext, useEffect, useState } from 'react';
import { useFeedback } from '../feedback/feedback.tsx';
import { number, t } from '../language.ts';
import { Action } from '../parts/action.tsx';
import { ListField, Locked, TextField, useIsLocked } from '../parts/fields.tsx';
import { FieldErrors } from '../parts/rejection.tsx';
import { isPattern, names, takesByPattern, withholds } from './coverage.ts';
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
  onRemove,
}: SectionProps & { place: number; table: TableDraft; onRemove(): unknown }) {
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
            {(isPattern(table) || table.except) && (
              <ListField
                label={t('except')}
                path={`${path}.except`}
                value={table.except}
                onChange={(names) => set({ except: names.length > 0 ? names : undefined })}
              />
            )}
          </Fields>
          <RemoveButton onClick={onRemove} />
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
  const { draft, change, isRunning } = section;
  const { tables, source } = draft;
  const { items, paginationProps, actions } = useCollection([...tables.entries()], {
    pagination: { pageSize: PAGE_SIZE },
  });
  const [isPicking, setPicking] = useState(false);
  const [removed, setRemoved] = useState<TableDraft[]>([]);
  const { ask } = useFeedback();
  const disabled = useIsLocked();
  const errors = useContext(FieldErrors);

  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new refusal turns the page
  useEffect(() => {
    const [place] = Object.keys(errors).flatMap((path) => path.match(/^tables\.(\d+)/)?.[1] ?? []);
    if (place) actions.setCurrentPage(pageOf(Number(place)));
  }, [errors]);

  function add(kept: TableDraft[], lines: TableDraft[]) {
    change({ tables: [...kept, ...lines] });
    actions.setCurrentPage(pageOf(kept.length));
  }

  /** A table that is picked again comes back with its rules. */
  function lineFor(name: string): TableDraft {
    const fresh = newTable(name);
    const old = removed.findLast((line) => names(line, name));
    return old ? { ...old, source: name, line: { ...old.line, id: fresh.line.id } } : fresh;
  }

  async function remove(table: TableDraft) {
    const name = table.source ?? '';
    const isGuarded = name !== '' && withholds(table);
    // A pattern would go on copying the table, without this line's rules.
    const takers = tables.filter(
      (other) => isGuarded && !isPattern(table) && takesByPattern(other, name) && !(isRunning && other.line.isStored),
    );
    const list = takers.map((other) => other.source).join(', ');
    const warning = t(list ? 'removeAndExcept' : 'removeRulesWarning', { name, list });
    if (isGuarded && !(await ask(warning, t('remove')))) return;
    const excepting = (other: TableDraft) =>
      takers.includes(other) ? { ...other, except: [...(other.except ?? []), name] } : other;
    if (name) setRemoved([...removed, table]);
    change({ tables: tables.filter((other) => other !== table).map(excepting) });
  }

  const buttons = (
    <SpaceBetween direction="horizontal" size="xs">
      {isDatabase(source) && (
        <Action disabled={disabled} onClick={() => setPicking(true)}>
          {t('pickTables')}
        </Action>
      )}
      <Action disabled={disabled} onClick={() => add(tables, [newTable()])}>
        {t('addTable')}
      </Action>
    </SpaceBetween>
  );
  return (
    <Section
      title={t('tables')}
      counter={tables.some(isPattern) ? undefined : `(${number(tables.length)})`}
      description={isDatabase(source) && t('patternHint')}
      actions={buttons}
    >
      <ColumnLayout borders="horizontal">
        {items.map(([place, table]) => (
          <TableLine key={table.line.id} {...section} place={place} table={table} onRemove={() => remove(table)} />
        ))}
      </ColumnLayout>
      {tables.length > PAGE_SIZE && <Pagination {...paginationProps} />}
      {isPicking && (
        <TablePicker
          {...section}
          onClose={() => setPicking(false)}
          onPick={(picked) =>
            add(
              tables.filter((table) => table.source),
              picked.map(lineFor),
            )
          }
        />
      )}
    </Section>
  );
}
