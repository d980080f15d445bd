import { sum } from '../general/collections.ts';
import { firstWithin, shorten } from '../general/text.ts';
import type { Findings, OPERATION_STATUSES, Operation, OperationPart } from '../model/state/operation.ts';
import type { Selection } from '../model/state/selection.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { blobPrefixOf, collectionOf, expiryAfter, sortable } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow } from './documents.ts';
import { queryAll } from './paging.ts';

const KEPT_DAYS = 400;
/** Problems, warnings and an error share an item of 400 KB with the ids of 1,000 tables. */
const LIST_BYTES = 120_000;
const ERROR_CHARACTERS = 2000;
const PART = 'part:';
/** Kept apart, or a report that a slow writer sends late would make a finished part run for ever. */
const RUNNING_PART = 'running:';

const keyOf = (task: TaskIdentity, id: string) => ({ pk: collectionOf(task, 'operations'), sk: id });

export const operationPrefix = (task: TaskIdentity, id: string) => `${blobPrefixOf(task)}operations/${id}/`;

/** Each part is an item. A thousand would not fit into their operation's, and each report would be charged for them all. */
interface PartItem extends Item {
  part: OperationPart;
}

const partKey = (task: TaskIdentity, id: string, name: string) => ({
  pk: collectionOf(task, 'parts'),
  sk: `${id}#${name}`,
});

/** Earlier releases kept the parts in the operation's own item, where they are still found. */
export async function withParts({ items }: Services, task: TaskIdentity, stored: Operation): Promise<Operation> {
  const { pk, sk: prefix } = partKey(task, stored.sk, '');
  const parts = await queryAll<PartItem>(items, pk, { between: [prefix, `${prefix}~`] });
  return { ...stored, ...Object.fromEntries(parts.map(({ sk, part }) => [sk.slice(prefix.length), part])) };
}

export async function loadOperation(services: Services, task: TaskIdentity, id: string) {
  const stored = await services.items.get<Operation>(keyOf(task, id));
  return stored && withParts(services, task, stored);
}

export async function hasEndedPart({ items }: Services, task: TaskIdentity, id: string, table: string) {
  if (await items.get(partKey(task, id, PART + table))) return true;
  return (await items.get<Operation>(keyOf(task, id)))?.[`${PART}${table}`] !== undefined;
}

const fitted = <Lists extends Pick<Findings, 'problems' | 'warnings'>>(lists: Lists): Lists => ({
  ...lists,
  ...(lists.problems && { problems: firstWithin(lists.problems, LIST_BYTES) }),
  ...(lists.warnings && { warnings: firstWithin(lists.warnings, LIST_BYTES) }),
});

export function reportPart(services: Services, task: TaskIdentity, id: string, table: string, part: OperationPart) {
  const { error, findings } = part;
  return services.items.put<PartItem>({
    ...partKey(task, id, (part.status === 'running' ? RUNNING_PART : PART) + table),
    part: { ...fitted(part), error: error && shorten(error, ERROR_CHARACTERS), findings: findings && fitted(findings) },
    // No sooner than its operation, which would otherwise seem to run again.
    expiresAt: expiryAfter(services.clock.now(), KEPT_DAYS),
  });
}

export const amendOperation = (
  { items }: Services,
  task: TaskIdentity,
  id: string,
  { verdict, ...fields }: Partial<Pick<Operation, 'partCount' | 'steps' | 'verdict'>>,
) => items.set(keyOf(task, id), { ...fields, ...(verdict && { verdict: fitted(verdict) }) });

/** Records the operation and has `dispatch` set it going. One that could not be set going is not kept. */
export async function beginOperation(
  services: Services,
  task: TaskIdentity,
  {
    selection,
    ...fields
  }: Pick<Operation, 'action' | 'repair' | 'by' | 'partCount' | 'awaits' | 'steps'> & { selection?: Selection },
  dispatch: (id: string) => Promise<unknown>,
): Promise<Operation> {
  const createdAt = services.clock.now();
  const id = `${sortable(createdAt.toString(36), 9)}${services.newId().slice(0, 8)}`;
  const operation: Operation = {
    ...keyOf(task, id),
    ...fields,
    selection: selection && (await stow(services, selection, `${operationPrefix(task, id)}selection`, 1024)),
    createdAt,
    expiresAt: expiryAfter(createdAt, KEPT_DAYS),
  };
  await services.items.put(operation);
  try {
    await dispatch(id);
  } catch (error) {
    await services.items.remove(operation);
    throw error;
  }
  return operation;
}

export function partsOf(operation: Operation): [table: string, OperationPart][] {
  const under = (prefix: string) =>
    Object.entries(operation).flatMap(([name, part]): [string, OperationPart][] =>
      name.startsWith(prefix) ? [[name.slice(prefix.length), part]] : [],
    );
  return [...new Map([...under(RUNNING_PART), ...under(PART)])];
}

export function summariseParts(operation: Operation) {
  const parts = partsOf(operation).map(([, part]) => part);
  const total = (field: 'total' | 'done' | 'written' | 'ignored' | 'stillDirty' | 'skipped') =>
    sum(parts.map((part) => part[field] ?? 0));
  const failed = parts.find(({ status }) => status === 'failed');
  const isOver = parts.filter(({ status }) => status !== 'running').length >= operation.partCount;
  const status = isOver ? (failed ? 'failed' : 'done') : parts.length > 0 ? 'running' : 'queued';
  return {
    status: status as (typeof OPERATION_STATUSES)[number],
    progress: { done: total('done'), total: total('total') },
    counts: {
      written: total('written'),
      ignored: total('ignored'),
      stillDirty: total('stillDirty'),
      skipped: total('skipped'),
    },
    error: failed?.error,
    findings: parts.find(({ findings }) => findings)?.findings,
    problems: parts.find(({ problems }) => problems)?.problems,
    blob: operation.ignoredKeys ?? parts[0]?.blob,
    isOver,
  };
}

export function summarise(operation: Operation): ReturnType<typeof summariseParts> {
  const { steps, verdict } = operation;
  const summary = summariseParts(operation);
  if (!steps) return summary;
  // A cut-over has answered its question also where a table could not be compared.
  const status = verdict ? 'done' : steps.some(({ status }) => status !== 'waiting') ? 'running' : 'queued';
  return { ...summary, status, error: undefined, findings: verdict, isOver: verdict !== undefined };
}
