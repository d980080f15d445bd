import { createContext, useContext } from 'react';
import { allItems, type CauseCount, type Table, type Task, type TaskClient } from '../../client/index.ts';
import { t } from '../language.ts';
import { useSession } from '../session.ts';

/** A task as its page shows it. */
export interface ShownTask {
  api: TaskClient;
  task: Task;
  tables: Table[];
  causes: CauseCount[];
  /** Keeps an action to the dirty rows that `causes` counts. */
  asOf: string;
}

async function loadCauses(api: TaskClient) {
  const first = await api.summary({ limit: 1000 });
  const { cursor: second } = first;
  const rest = second ? await allItems(({ limit, cursor = second }) => api.summary({ limit, cursor })) : [];
  return { causes: [...first.items, ...rest], asOf: first.asOf };
}

export async function loadShownTask(api: TaskClient): Promise<Omit<ShownTask, 'api'>> {
  const [task, tables, dirty] = await Promise.all([api.get(), allItems(api.tables), loadCauses(api)]);
  return { task, tables, ...dirty };
}

export const ShownTaskContext = createContext<ShownTask | null>(null);
export const useShownTask = () => useContext(ShownTaskContext) as ShownTask;

/** Why the caller cannot do what changes the task or its target, and needs this access, if so. */
export function useRefusal(task: Task | undefined, access: 'operator' | 'admin' = 'operator'): string | undefined {
  const { lacks } = useSession();
  return task?.status === 'finished' ? t('taskFinished') : lacks(access);
}

export const isActive = ({ status }: Task) => status === 'running' || status === 'retrying';
export const hasDatabaseSource = ({ definition: { source } }: Task) =>
  source.type === 'postgres' || source.type === 'mysql';
/** Only then is there a schema to compare, and a target to switch to. */
export const joinsDatabases = (task: Task) => hasDatabaseSource(task) && task.definition.target.type !== 'hive';
export const namesOf = (tables: Table[]) => tables.map(({ source }) => source);
