import { expect, test } from 'vitest';
import { createClient } from '../../client/index.ts';
import { freePort } from '../../scripts/servers.ts';
import { commandLineOf } from '../support/cli.ts';
import { mockServer } from '../support/http.ts';

const THROTTLED = [429, { message: 'Too Many Requests' }];
const TIMED_OUT = [504, { message: 'Endpoint request timed out' }];

/** Gives these answers in turn, and the last one from then on. */
async function gateway(...answers) {
  const server = await mockServer((_, calls) => answers[calls.length - 1] ?? answers.at(-1));
  return { ...server, task: createClient({ url: server.url, token: 't' }).task('shop') };
}
const failureOf = (call) => call.then(expect.unreachable, (error) => error);

test('a throttled request is sent again, and is said not to have been carried out', async () => {
  expect(await (await gateway(THROTTLED, [200, { id: 'shop' }])).task.start()).toEqual({ id: 'shop' });
  const error = await failureOf((await gateway(THROTTLED)).task.start());
  expect(error).toMatchObject({ status: 429, obstacle: 'throttled', outcome: 'not-carried-out' });
  expect(error.message).toMatch(/API Gateway is throttling.*was not carried out/);
});

test.each([
  TIMED_OUT,
  [500, { message: 'Internal server error' }],
  [502, { message: 'Internal server error' }],
  [503, '<html>Service Unavailable</html>'],
])('after a %i a change is not sent again, since it may have been carried out', async (status, body) => {
  const { task, calls } = await gateway([status, body]);
  const error = await failureOf(task.resync({}));
  expect([error.outcome, calls.length]).toEqual(['unknown', 1]);
  expect(error.message).toMatch(new RegExp(`API Gateway .*HTTP ${status}.*may have been carried out`));
});

test('Rowkeeper’s own 503 keeps its words, and a stranger’s 404 points at the address', async () => {
  await expect((await gateway([503, { detail: 'SQS is away.' }])).task.start()).rejects.toThrow(/^SQS is away\.$/);
  await expect((await gateway([404, 'Not here'])).task.start()).rejects.toThrow('Check the address.');
});

test('a read and a plan change nothing, and an operation goes on when its progress cannot be read', async () => {
  const { task } = await gateway(TIMED_OUT);
  const calls = [task.get(), task.plan({}), task.wait({ id: 'one', status: 'running' })];
  expect((await Promise.all(calls.map(failureOf))).map(({ outcome }) => outcome)).toEqual([
    'changes-nothing',
    'changes-nothing',
    'under-way',
  ]);
});

test('a connection that was never made carried nothing out', async () => {
  const client = createClient({ url: `http://127.0.0.1:${await freePort()}`, token: 't' });
  expect(await failureOf(client.task('shop').pause())).toMatchObject({ status: 0, outcome: 'not-carried-out' });
});

test('changes that timed out once may have been accepted, though every later attempt was throttled', async () => {
  const [library, command] = [await gateway(TIMED_OUT, THROTTLED), await gateway(TIMED_OUT, THROTTLED)];
  const rowkeeper = commandLineOf({ runtime: { url: command.url, token: 't' } });
  const [error, { text }] = await Promise.all([
    failureOf(library.task.send('{}', 'first-batch')),
    rowkeeper(['send', 'shop', '-'], { input: '{}\n' }),
  ]);
  expect(error).toMatchObject({ status: 429, outcome: 'unknown' });
  expect(error.message).toContain('with the idempotency key first-batch');
  expect(text).toMatch(/HTTP 429.*from line 1 on may have been accepted/);
});
