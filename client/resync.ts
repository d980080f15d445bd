import { RowkeeperError, type TaskClient } from './index.ts';

/** The other tables that a resync of these must take. It changes nothing, and fails if even the whole set would be refused. */
export async function referrersOf(task: TaskClient, tables: string[]): Promise<string[]> {
  try {
    await task.resync({ tables });
  } catch (error) {
    if (!(error instanceof RowkeeperError)) throw error;
    const { referrers, needsConfirm } = error;
    if (referrers.length > 0) return [...referrers, ...(await referrersOf(task, [...tables, ...referrers]))];
    if (!needsConfirm) throw error;
  }
  return [];
}
