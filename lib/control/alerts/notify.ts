import type { AlertEvent } from '../../model/definition/alert-event.ts';
import { shownName } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { collectionOf, identityOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { loadTask } from '../../store/tasks.ts';
import { updateItem } from '../../store/update.ts';
import { asItStands } from './as-it-stands.ts';
import { deliver } from './deliver.ts';
import { close, type Gate, gateOf, join, nextReleaseAt, OPEN_GATE, type Pending } from './gate.ts';
import type { LaggingMessage } from './lagging.ts';
import { alertLag } from './lagging.ts';
import { type DeliverMessage, factsFor, type RecordMessage, raiseAlert, recordAlert } from './record.ts';

type AlertMessage =
  AlertEvent | RecordMessage | DeliverMessage | LaggingMessage | { type: 'tick'; task: TaskIdentity; gate: string };

const keyOf = (task: TaskIdentity, name: string) => ({ pk: collectionOf(task, 'state'), sk: `alerts#${name}` });

async function release(services: Services, task: Task, pending: Pending): Promise<void> {
  const { id, kind, dueAt, cause, since, tables: tableIds } = pending;
  if (kind === 'schema-changed')
    return raiseAlert(
      services,
      task,
      id,
      dueAt,
      factsFor(services, task, { kind, tables: pending.tables, cause, since }),
    );
  const tables = tableIds.flatMap((table) => task.byId.get(table) ?? []).flatMap((table) => shownName(table) ?? []);
  const facts = await asItStands(services, task, factsFor(services, task, { kind, tables, tableIds, cause, since }));
  if (facts) await raiseAlert(services, task, id, dueAt, facts);
}

/** Releases what is due at the gate, and sets a timer for what is not. */
async function tick(services: Services, task: Task, name: string): Promise<void> {
  const key = keyOf(task, name);
  const gate = await updateItem<Gate>(services, key, (stored) => stored && close(stored, services.clock.now()));
  for (const pending of gate?.releasing ?? []) {
    await release(services, task, pending);
    await updateItem<Gate>(
      services,
      key,
      (stored) => stored && { ...stored, releasing: stored.releasing.filter(({ id }) => id !== pending.id) },
    );
  }
  const next = gate && nextReleaseAt(gate);
  if (next === undefined) return;
  await services.queues.send(
    'alerts',
    { type: 'tick', task: identityOf(task), gate: name },
    { delaySeconds: (next - services.clock.now()) / 1000 },
  );
}

async function receive(services: Services, task: Task, event: AlertEvent): Promise<void> {
  const { id } = event;
  const name = gateOf(event);
  const gate = await updateItem<Gate>(services, keyOf(task, name), (stored) => join(stored ?? OPEN_GATE, event));
  const isOpener = [...(gate?.waiting ?? []), ...(gate?.releasing ?? [])].some((pending) => pending.id === id);
  if (isOpener || name === 'task') await tick(services, task, name);
}

export async function notify(services: Services, message: AlertMessage): Promise<void> {
  if (message.type === 'deliver') return deliver(services, message);
  const task = await loadTask(
    services,
    message.type === 'event' ? { id: message.task, incarnation: message.incarnation } : message.task,
  );
  if (!task) return;
  if (message.type === 'record') return recordAlert(services, task, message);
  if (message.type === 'lagging') return alertLag(services, task);
  await (message.type === 'tick' ? tick(services, task, message.gate) : receive(services, task, message));
}
