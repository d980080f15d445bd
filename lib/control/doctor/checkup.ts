// The API's side of a checkup: it tries the services itself, sends the probes, and collects their answers.
import { setTimeout as sleep } from 'node:timers/promises';
import { mapAll } from '../../general/concurrency.ts';
import {
  type Check,
  type Checkup,
  checksOf,
  type Examination,
  type Finding,
  type Probe,
  probeBlobOf,
} from '../../model/checkup.ts';
import { ServiceFailure } from '../../model/failures.ts';
import { sortable } from '../../model/stored/keys.ts';
import type { Item } from '../../model/stored/stored.ts';
import { ADMIN_TOKEN_SECRET, QUEUE_NAMES, QUEUES, type QueueName } from '../../model/topology.ts';
import type { Services } from '../../ports/services.ts';
import { queryAll } from '../../store/paging.ts';
import { TASKS } from '../../store/tasks.ts';
import { failed, findingOf, ok } from './findings.ts';

/** The SDK would try an unreachable service for longer than the API may run. */
const CALL_MS = 6000;
const KEPT_SECONDS = 86_400;
/** No task can have this id, and no lane. */
const PROBE_GROUP = '#probes';

type Carrier = QueueName | 'schedule';

interface Errand {
  name: string;
  via: Carrier;
  examination: Examination;
}

interface StoredCheck extends Item {
  name: string;
  finding: Finding;
  /** When a probe that has not been answered counts as lost. */
  awaited?: { via: Carrier; until: number };
}

const PENDING: Finding = { status: 'pending', detail: 'Waiting for an answer.' };

/** Scheduler is precise to a minute, and a database that does not answer takes time. */
const patienceSeconds = ({ via, examination }: Errand) =>
  via === 'schedule' || examination.kind === 'task' ? 150 : 60;

function unanswered(via: Carrier): Finding {
  if (via === 'schedule')
    return failed(
      'The schedule was made, but its message did not arrive. Retries and the sweep depend on schedules.',
      "If the retries queue passed, check that Scheduler may assume the stack's timer role, and that the role may send to that queue.",
    );
  const { consumer } = QUEUES[via];
  return failed(
    `The ${via} queue took the probe, but the ${consumer} function did not answer.`,
    `Check that the queue's event source mapping is enabled, that ${consumer} is not throttled, and in its log that it reaches DynamoDB.`,
  );
}

function promptly<T>(service: ServiceFailure['service'], call: Promise<T>): Promise<T> {
  const late = sleep(CALL_MS, undefined, { ref: false }).then(() => {
    throw new ServiceFailure(service, 'network', `no answer in ${CALL_MS / 1000} seconds`);
  });
  return Promise.race([call, late]);
}

async function errandsFor({ items }: Services): Promise<Errand[]> {
  const arrival = { kind: 'arrival' } as const;
  const tasks = await promptly('DynamoDB', queryAll(items, TASKS, { fields: [] }));
  return [
    ...QUEUE_NAMES.map((via): Errand => ({ name: `queue ${via}`, via, examination: arrival })),
    { name: 'schedule', via: 'schedule', examination: arrival },
    { name: 'bucket', via: 'writes', examination: { kind: 'bucket' } },
    // The notifier is outside the VPC, so these need no endpoints.
    { name: 'mail sender', via: 'alerts', examination: { kind: 'mail' } },
    { name: 'Lambda quota', via: 'alerts', examination: { kind: 'quota' } },
    ...tasks.map(
      ({ sk: task }): Errand => ({ name: `task ${task}`, via: 'retries', examination: { kind: 'task', task } }),
    ),
  ];
}

async function send(services: Services, { via, examination }: Errand, checkup: string, position: string) {
  const probe: Probe = { rowkeeperProbe: { checkup, position, examination } };
  if (examination.kind === 'bucket')
    await promptly('S3', services.blobs.put(probeBlobOf(checkup), Buffer.from(checkup)));
  await (via === 'schedule'
    ? promptly('Scheduler', services.schedules.once(`checkup-${checkup}`, services.clock.now(), probe))
    : promptly('SQS', services.queues.send(via, probe, { group: PROBE_GROUP })));
}

async function checkSecret({ secrets }: Services): Promise<Finding> {
  return (await promptly('Secrets Manager', secrets.read(ADMIN_TOKEN_SECRET)))
    ? ok("The admin token's secret was read.")
    : failed("The admin token's secret is missing.", "Make it again under the name in the stack's outputs.");
}

async function storeAndSend(services: Services, id: string, own: Check[]): Promise<void> {
  const { items, clock } = services;
  const errands = await errandsFor(services);
  const placed = (at: number) => ({
    pk: checksOf(id),
    sk: sortable(at),
    expiresAt: Math.floor(clock.now() / 1000) + KEPT_SECONDS,
  });
  const stored: StoredCheck[] = [
    ...own.map(({ name, ...finding }, at) => ({ ...placed(at), name, finding })),
    ...errands.map((errand, at) => ({
      ...placed(own.length + at),
      name: errand.name,
      finding: PENDING,
      awaited: { via: errand.via, until: clock.now() + patienceSeconds(errand) * 1000 },
    })),
  ];
  await promptly('DynamoDB', items.writeMany({ put: stored }));
  const dispatch = ([at, errand]: [number, Errand]) => {
    const key = placed(own.length + at);
    return send(services, errand, id, key.sk).catch((error) => items.set(key, { finding: findingOf(error) }));
  };
  // All at once: in turns, an unreachable queue would cost its wait many times over.
  await mapAll(errands.entries(), dispatch, errands.length);
}

export async function beginCheckup(services: Services): Promise<Checkup> {
  const id = services.newId();
  const secret = { name: 'secret', ...(await checkSecret(services).catch(findingOf)) };
  try {
    await storeAndSend(services, id, [secret, { name: 'table', ...ok('Items were written and read.') }]);
    return (await readCheckup(services, id)) as Checkup;
  } catch (error) {
    // The probes are answered through the table, so nothing more can be learnt.
    return { id, done: true, checks: [secret, { name: 'table', ...findingOf(error) }] };
  }
}

export async function readCheckup({ items, clock }: Services, id: string): Promise<Checkup | undefined> {
  const checks = (await queryAll<StoredCheck>(items, checksOf(id))).map(({ name, finding, awaited }) => {
    const isLost = finding.status === 'pending' && awaited && clock.now() > awaited.until;
    return { name, ...(isLost ? unanswered(awaited.via) : finding) };
  });
  if (checks.length === 0) return undefined;
  return { id, done: checks.every(({ status }) => status !== 'pending'), checks };
}
