import { beforeAll, beforeEach, expect } from 'vitest';
import { startLocalstack } from '../../scripts/localstack.ts';

/** LOCALSTACK_ENDPOINT if it is set, else a LocalStack of the file's own, which must stay on loopback. */
export function localstack() {
  const state = { endpoint: process.env.LOCALSTACK_ENDPOINT };
  if (state.endpoint) return state;
  let server;
  beforeAll(async () => {
    server = await startLocalstack();
    state.endpoint = server.endpoint;
    return async () => {
      await server.stop();
      expect(server.faults()).toEqual([]);
      expect(server.output().match(/.*"level":"ERROR".*Unexpected.*/g)).toBeNull();
    };
  });
  beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(server.output().slice(-6000))));
  return state;
}
