// Each workload beside a subscription, and beside itself where AWS and the databases are a network away.
import { type Follower, following, over, rowkeeper, subscription } from './following.ts';
import type { Rig } from './rig.ts';
import { type Bench, type Measures, ratio, warmRig } from './throughput.ts';
import { WORKLOADS, type Workload } from './workloads.ts';

const DELAYS_MS = { aws: 10, database: 1 };

const timed = (bench: Bench, workload: Workload, follower: Follower) => () =>
  following(bench, follower, workload, workload.measure);

function besideSubscription(bench: Bench, workload: Workload): Promise<string> {
  const { link } = workload;
  const by = (follower: Follower) => timed(bench, workload, link ? over({ source: link }, follower) : follower);
  return ratio(by(subscription), by(rowkeeper(bench.rig)), workload.size);
}

/** Both sides go through the proxies, so that their work on the cores is not taken for the delay. */
async function besideItself(bench: Bench, workload: Workload): Promise<string> {
  const by = (rig: Rig, delayMs: number) =>
    timed(bench, workload, over({ source: { ...workload.link, delayMs }, target: { delayMs } }, rowkeeper(rig)));
  const distant = await warmRig(bench.postgres, { awsDelayMs: DELAYS_MS.aws });
  return ratio(by(bench.rig, 0), by(distant, DELAYS_MS.database), workload.size).finally(distant.stop);
}

const forEach = (prefix: string, measure: typeof besideItself): Measures =>
  Object.fromEntries(
    Object.entries(WORKLOADS).map(([name, workload]) => [`${prefix}: ${name}`, (bench) => measure(bench, workload)]),
  );

export const APPLICATIONS: Measures = {
  ...forEach('workload', besideSubscription),
  ...forEach('with delays', besideItself),
};
