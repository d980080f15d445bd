import { expect, test } from 'vitest';
import { loadLane } from '../../../lib/store/lanes.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { simulatedTask } from '../../support/simulated.ts';

test.each(['related', 'task'])(
  'a writer that read the task before a start gets the started one with the lane (consistency: %s)',
  async (consistency) => {
    const { world, scenario, services } = await simulatedTask({ consistency });
    await scenario.ok('POST', '/pause');
    const paused = await loadTask(services, 'sim');
    await scenario.ok('POST', '/start');
    await world.rest();
    const { lane } = scenario.records.find((record) => scenario.tableOf(record) === 'posted');
    expect((await loadLane(services, paused, lane)).task).toMatchObject({ status: 'running', starts: 2 });
  },
);
