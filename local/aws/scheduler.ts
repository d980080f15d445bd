import type { CreateScheduleInput } from '@aws-sdk/client-scheduler';
import type { MovableClock } from '../clock.ts';
import type { Shelf } from '../data-folder.ts';
import { ACCOUNT, AwsError, demand, REGION } from './protocol.ts';
import type { Queue } from './queue.ts';

const MAX_INPUT_BYTES = 256 * 1024;

interface Schedule {
  at: number;
  input: string;
}

/** One-time schedules that feed one queue and delete themselves. */
export async function openScheduler(shelf: Shelf<Schedule>, clock: MovableClock, queue: Queue) {
  const cancels = new Map<string, () => void>();

  function arm(name: string, { at, input }: Schedule): void {
    const fire = async () => {
      await queue.send({ MessageBody: input });
      await shelf.del(name);
      cancels.delete(name);
    };
    // A failure means that the runtime is stopping; the schedule fires again at the next start.
    cancels.set(
      name,
      clock.when(at, () => fire().catch(() => {})),
    );
  }

  for (const [name, schedule] of await shelf.iterator().all()) arm(name, schedule);

  return {
    async create(name: string, { ScheduleExpression = '', FlexibleTimeWindow, Target }: CreateScheduleInput) {
      const time = ScheduleExpression.match(/^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/)?.[1];
      demand(/^[\w.-]{1,64}$/.test(name), 'ValidationException', `Invalid schedule name ${name}`);
      demand(time && FlexibleTimeWindow?.Mode && Target?.Input, 'ValidationException', 'Invalid schedule');
      demand(Buffer.byteLength(Target.Input) <= MAX_INPUT_BYTES, 'ValidationException', 'The input is too large');
      if (cancels.has(name)) throw new AwsError('ConflictException', `Schedule ${name} already exists`, 409);
      const schedule = { at: Date.parse(`${time}Z`), input: Target.Input };
      await shelf.put(name, schedule);
      arm(name, schedule);
      return { ScheduleArn: `arn:aws:scheduler:${REGION}:${ACCOUNT}:schedule/local/${name}` };
    },

    close() {
      for (const cancel of cancels.values()) cancel();
    },
  };
}
