import { Button, Container, Header, SpaceBetween } from '@cloudscape-design/components';
import { number, t } from '../language.ts';
import { ListField, NumberField, TextField } from '../parts/fields.tsx';
import { usePages } from '../parts/pages.tsx';
import type { Draft, SectionProps } from './draft.ts';

const PAGE_SIZE = 10;

export function TablesSection({ draft: { tables, dirtyThreshold }, change }: SectionProps) {
  const { items, pagination, setPage } = usePages([...tables.entries()], PAGE_SIZE);
  const orNone = (names: string[]) => (names.length > 0 ? names : undefined);

  function add() {
    change({ tables: [...tables, {}] });
    setPage(Math.ceil((tables.length + 1) / PAGE_SIZE));
  }

  function line([place, table]: [number, Draft['tables'][number]]) {
    const set = (fields: typeof table) => change({ tables: tables.with(place, { ...table, ...fields }) });
    return (
      <div key={place} className="table-line">
        <TextField
          label={t('sourceTable')}
          placeholder="shop.orders"
          value={table.source}
          onChange={(source) => set({ source })}
        />
        <TextField
          label={t('targetTable')}
          placeholder={table.source?.replace(/^[^.]*\./, '')}
          value={table.target}
          onChange={(text) => set({ target: text || undefined })}
        />
        <ListField
          label={t('keyColumns')}
          placeholder={t('primaryKey')}
          value={table.key}
          onChange={(names) => set({ key: orNone(names) })}
        />
        <ListField
          label={t('excludeColumns')}
          placeholder={t('none')}
          value={table.excludeColumns}
          onChange={(names) => set({ excludeColumns: orNone(names) })}
        />
        <NumberField
          label={t('dirtyThreshold')}
          placeholder={String(dirtyThreshold ?? '')}
          value={table.dirtyThreshold}
          onChange={(value) => set({ dirtyThreshold: value })}
        />
        <Button
          formAction="none"
          variant="icon"
          iconName="remove"
          ariaLabel={t('remove')}
          onClick={() => change({ tables: tables.toSpliced(place, 1) })}
        />
      </div>
    );
  }

  return (
    <Container
      header={
        <Header
          counter={`(${number(tables.length)})`}
          actions={
            <Button formAction="none" onClick={add}>
              {t('addTable')}
            </Button>
          }
        >
          {t('tables')}
        </Header>
      }
    >
      <SpaceBetween size="s">
        {items.map(line)}
        {pagination}
      </SpaceBetween>
    </Container>
  );
}
