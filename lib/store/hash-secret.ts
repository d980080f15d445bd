import { randomBytes } from 'node:crypto';
import { ServiceFailure } from '../model/failures.ts';
import type { ShapingSettings } from '../model/shaping/row-shaper.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { cached } from './documents.ts';

/** Answers its name. */
export async function createHashSecret(services: Services, task: Pick<TaskIdentity, 'incarnation'>): Promise<string> {
  const name = `tasks/${task.incarnation}/hash-${services.newId()}`;
  await services.secrets.create(name, randomBytes(32).toString('hex'));
  return name;
}

export async function shapingSettings(services: Services, { plan, definition }: Task): Promise<ShapingSettings> {
  const { hashSecret: name } = plan;
  const hashSecret =
    name &&
    (await cached<string>(services, `secret ${name}`, async () => {
      const text = await services.secrets.read(name);
      if (!text) throw new ServiceFailure('Secrets Manager', 'refused', `The task's secret ${name} is missing`);
      return [text, text.length];
    }));
  return { hashSecret, formatOptions: definition.formatOptions };
}
