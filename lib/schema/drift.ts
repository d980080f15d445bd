// What Rowkeeper does, and tells, when a source table's structure changes. Every step can run twice: an alteration is
// safe to repeat, and an alert's id comes from the revision that was stored before it.
import type { AlertCause } from '../alerts/event.ts';
import type { Item } from '../aws/ports.ts';
import { type Stowed, stow, unstow } from '../documents.ts';
import { runEffects } from '../effects.ts';
import { collectionOf, type TaskIdentity } from '../keys.ts';
import type { Services } from '../services.ts';
import type { Source } from '../sources/source.ts';
import type { ColumnChange, SchemaNotice, SourceColumn } from '../sources/structure.ts';
import { excluder } from '../table/mapping.ts';
import { tablePrefix } from '../table/record.ts';
import type { Checkpoint, TableSession } from '../table/session.ts';
import { targetOf } from '../task/credentials.ts';
import { writeLog } from '../task/log.ts';
import { digest, shorten } from '../text.ts';
import { compareColumns } from './compare.ts';

/** Bounds what one batch of rows with made-up columns can cause. */
const MOST_NEW_COLUMNS = 50;
const MOST_TOLD = 500;

interface Known {
  revision: number;
  columns?: SourceColumn[];
  /** New columns that have been alerted. */
  told: string[];
  isDropped?: boolean;
}

type SchemaCause = Extract<AlertCause, { type: 'schema' }>;

const keyOf = (task: TaskIdentity, table: string) => ({ pk: collectionOf(task, 'state'), sk: `structure#${table}` });

async function load(services: Services, task: TaskIdentity, table: string): Promise<Known> {
  const item = await services.items.get<Item & { body: Stowed }>(keyOf(task, table));
  return item ? unstow(services, item.body) : { revision: 0, told: [] };
}

async function store(services: Services, task: TaskIdentity, table: string, known: Known): Promise<void> {
  const next = { ...known, revision: known.revision + 1, told: known.told.slice(-MOST_TOLD) };
  const body = await stow(services, next, `${tablePrefix(task, table)}structure`, 100_000);
  await services.items.put({ ...keyOf(task, table), body });
}

/** The structure that later ones are compared with, unless one is known already. */
export async function noteStructure(
  services: Services,
  task: TaskIdentity,
  table: string,
  columns: SourceColumn[],
): Promise<void> {
  const known = await load(services, task, table);
  if (!known.columns) await store(services, task, table, { ...known, columns });
}

const nameOf = (change: ColumnChange) =>
  'column' in change ? change.column.name : change.kind === 'drop' ? change.name : change.to;

async function carryOut(
  { services, task, planned }: TableSession,
  change: ColumnChange,
): Promise<SchemaCause['result']> {
  const target = await targetOf(services, task);
  if (task.definition.schemaChanges !== 'apply' || change.kind === 'drop' || target.kind === 'log') return 'left';
  if (!(await target.alter(planned.target, change))) return 'unfit';
  if (change.kind === 'rename' && change.type) {
    await target.alter(planned.target, {
      kind: 'retype',
      column: { name: change.to, type: change.type, nullable: true },
    });
  }
  return 'applied';
}

async function tell(session: TableSession, known: Known, { change, result }: Omit<SchemaCause, 'type'>): Promise<void> {
  const { services, task, identity: table, now: at } = session;
  const id = digest(`${table.id} ${known.revision} ${JSON.stringify(change)}`).slice(0, 16);
  await runEffects(services, task, [
    { type: 'alert', event: { id, kind: 'schema-changed', at, table, cause: { type: 'schema', change, result } } },
  ]);
  const subject = change.kind === 'drop-table' ? '' : ` "${nameOf(change)}"`;
  await writeLog(
    services,
    task,
    [{ level: 'WARN', message: `The source changed: ${change.kind}${subject} (${result})` }],
    table.source,
  );
}

/** For columns that rows bring and the target lacks. Answers whether any was added. */
export async function admitColumns(session: TableSession, unknown: SourceColumn[]): Promise<boolean> {
  const { services, task, planned } = session;
  const known = await load(services, task, planned.id);
  const columns = [...new Map(unknown.map((column) => [column.name, column])).values()].slice(0, MOST_NEW_COLUMNS);
  const told = new Set(known.told);
  let isAltered = false;
  for (const { name, type: given } of columns) {
    const type = given ?? known.columns?.find((column) => column.name === name)?.type;
    const column = { name: shorten(name, 255), type, nullable: true };
    const result = await carryOut(session, { kind: 'add', column });
    if (!told.has(column.name)) await tell(session, known, { change: { kind: 'add', column }, result });
    told.add(column.name);
    isAltered ||= result === 'applied';
  }
  if (told.size > known.told.length) await store(services, task, planned.id, { ...known, told: [...told] });
  return isAltered;
}

export async function applyNotice(session: TableSession, notice: SchemaNotice): Promise<Checkpoint> {
  const { services, task, planned } = session;
  const known = await load(services, task, planned.id);
  if (notice.kind === 'drop-table') {
    if (!known.isDropped) {
      await tell(session, known, { change: notice, result: 'aborted' });
      await store(services, task, planned.id, { ...known, isDropped: true });
    }
    const message =
      'The source table was dropped. The target keeps its rows. Remove the table from the task, or start it again.';
    return {
      events: [
        { type: 'failed', failure: { level: 'table', origin: 'source', retry: false, message }, blocked: false },
      ],
    };
  }
  // A column that has been renamed since comes without its id and type.
  const completed = (column: SourceColumn) => ({
    ...known.columns?.find(({ name }) => name === column.name),
    ...column,
  });
  const columns = notice.kind === 'columns' ? notice.columns.map(completed) : known.columns;
  const all =
    notice.kind === 'alter' ? notice.changes : compareColumns(known.columns ?? notice.columns, notice.columns);
  const isExcluded = excluder(planned);
  const changes = all.filter((change) => !isExcluded(nameOf(change)));
  const told = new Set(known.told);
  for (const change of changes) {
    const result = await carryOut(session, change);
    if (change.kind !== 'add' || !told.has(change.column.name)) await tell(session, known, { change, result });
    if (change.kind !== 'retype') told[change.kind === 'drop' ? 'delete' : 'add'](nameOf(change));
  }
  if (all.length > 0 || known.isDropped || columns?.length !== known.columns?.length) {
    await store(services, task, planned.id, { revision: known.revision, columns, told: [...told] });
  }
  return {};
}

/** A full sync copies the source as it is now, so the target must first follow what has changed. */
export async function rememberStructure(session: TableSession, source: Source): Promise<void> {
  const structure = (await source.inspect([session.planned])).structures.get(session.planned.source);
  if (structure) await applyNotice(session, { kind: 'columns', columns: structure.columns });
}
