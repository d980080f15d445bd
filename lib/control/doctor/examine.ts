// A function's side of a checkup: it does what a probe asks, with its own role and network, and stores the finding.

import { plural } from '../../general/text.ts';
import { checksOf, type Examination, type Finding, type Probe, probeBlobOf } from '../../model/checkup.ts';
import { firstOf } from '../../model/shared-problems.ts';
import type { TaskRecord } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { revealed, sourceOf } from '../../store/credentials.ts';
import { readLease, resumeTokenOf } from '../../store/lease.ts';
import { queryAll } from '../../store/paging.ts';
import { loadTables } from '../../store/tables.ts';
import { loadTask, TASKS } from '../../store/tasks.ts';
import { inspect } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';
import { toldProblems } from '../inspection/told-problems.ts';
import { failed, findingOf, ok, warning } from './findings.ts';

/** Enough for the console and a few producers. */
const API_CONCURRENCY = 10;
const MOST_PROBLEMS = 20;

async function examineBucket({ blobs }: Services, checkup: string): Promise<Finding> {
  return (await blobs.get(probeBlobOf(checkup)))
    ? ok('The writer read an object that the API wrote.')
    : failed('An object that the API wrote was gone at once.', 'Look for something else that empties the bucket.');
}

async function examineMail({ account }: Services): Promise<Finding> {
  const sender = await account.mailSender();
  if (!sender) return warning('There is no sender, so alerts by email fail.', 'Deploy with emailSender.');
  if (!sender.isVerified)
    return failed(
      `SES has not verified ${sender.address}, so alerts by email fail.`,
      "Verify that address or its domain in SES, in the stack's Region.",
    );
  if (sender.isSandboxed)
    return warning(
      `${sender.address} is verified, but the account is in the SES sandbox, where mail reaches verified recipients only.`,
      'Ask for production access in the SES console.',
    );
  return ok(`${sender.address} is verified.`);
}

async function examineQuota({ account, items }: Services): Promise<Finding> {
  const { unreserved, capped } = await account.concurrency();
  const tasks = await queryAll<TaskRecord>(items, TASKS);
  const readers = tasks.filter(({ capture }) => capture.state === 'active').length;
  const needed = capped + readers + API_CONCURRENCY;
  const detail = `The account can run ${unreserved} functions at once. Under load Rowkeeper takes up to ${needed}, with ${plural(readers, 'reader')}.`;
  if (unreserved >= needed) return ok(detail);
  return warning(
    `${detail} The API may then be throttled.`,
    'Ask in Service Quotas for more of Lambda\'s "Concurrent executions". Until then, deploy with maxWriters=2, and give each task copyConnections: 1.',
  );
}

async function examineTask(services: Services, id: string): Promise<Finding> {
  const task = await loadTask(services, id);
  if (!task) return ok('It has been deleted.');
  const tables = await loadTables(services, task, task.tables);
  const checked = new Set(task.tables.map((table) => table.id));
  const inspection = await inspect(services, await revealed(services, task), task, tables, checked);
  if (task.capture.state === 'active') {
    const token = resumeTokenOf(task, await readLease(services, task));
    await noting(inspection.problems, async () => (await sourceOf(services, task))?.ping(token));
  }
  const distinct = toldProblems(inspection).map(({ text }) => text);
  if (distinct.length === 0) return ok(`Its databases answer, and are fit for its ${plural(tables.length, 'table')}.`);
  return failed(
    firstOf(distinct, MOST_PROBLEMS, 'problem').join('\n'),
    /timeout|terminated|ETIMEDOUT|ECONN|ENOTFOUND|EAI_|UNREACH|08001/i.test(
      inspection.problems.filter((one) => typeof one === 'string').join(),
    )
      ? "Check the host and port, deploy with the database's VPC, and let Rowkeeper's security group into the database's."
      : "Mend that in the database, or in the task's definition.",
  );
}

async function examine(services: Services, checkup: string, examination: Examination): Promise<Finding> {
  switch (examination.kind) {
    case 'arrival':
      return ok('A probe reached its function.');
    case 'bucket':
      return examineBucket(services, checkup);
    case 'mail':
      return examineMail(services);
    case 'quota':
      return examineQuota(services);
    case 'task':
      return examineTask(services, examination.task);
  }
}

export async function answerProbe(services: Services, { rowkeeperProbe: probe }: Probe): Promise<void> {
  const finding = await examine(services, probe.checkup, probe.examination).catch(findingOf);
  await services.items.set({ pk: checksOf(probe.checkup), sk: probe.position }, { finding });
}
