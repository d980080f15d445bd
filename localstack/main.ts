// npm run pump: keeps firing LocalStack's schedules.
import { setTimeout as sleep } from 'node:timers/promises';
import { schedulePump } from './pump.ts';

const endpoint = process.env.LOCALSTACK_ENDPOINT ?? 'http://127.0.0.1:4566';
const pump = schedulePump(endpoint);
console.log(`Firing the schedules of ${endpoint}. Ctrl-C stops it.`);
for (;;) {
  await pump().catch((error) => console.error(error.message));
  await sleep(2000);
}
