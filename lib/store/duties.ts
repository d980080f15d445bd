// Work of which a task has one run at a time. A run that has died is replaced once its time is up.

import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { updateItem } from './update.ts';

interface DutyLease {
  run: string;
  until: number;
}

/** Answers false if another run has it. Holding it for no time gives it up. */
export async function holdDuty(
  services: Services,
  task: TaskIdentity,
  duty: 'builder' | 'joining',
  run: string,
  forMs: number,
): Promise<boolean> {
  const now = services.clock.now();
  const lease = await updateItem<DutyLease>(services, { pk: collectionOf(task, 'state'), sk: duty }, (old) =>
    old && old.run !== run && old.until > now ? undefined : { run, until: forMs > 0 ? now + forMs : 0 },
  );
  return lease?.run === run;
}
