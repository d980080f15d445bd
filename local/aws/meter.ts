import type { AttributeValue, ConsumedCapacity } from '@aws-sdk/client-dynamodb';
import type { AwsService, Host } from '../../lib/connectors/create-services.ts';
import { sum } from '../../lib/general/collections.ts';
import { PASS_HEADER } from './dynamodb.ts';
import { checkItem, checkRequest } from './dynamodb-limits.ts';

const READS = /^(GetItem|BatchGetItem|Query)/;

export const emptyUsage = () => ({
  dynamodb: { requests: 0, readUnits: 0, writeUnits: 0 },
  sqs: { requests: 0 },
  s3: { requests: 0 },
  /** Without the readers, which always run. */
  lambda: { requests: 0, gigabyteSeconds: 0 },
});
export type Usage = ReturnType<typeof emptyUsage>;

export interface AwsCall {
  service: AwsService;
  action: string;
  input: Record<string, unknown>;
}

/** Lets a client into the embedded services, and counts what it uses. */
export function meter(usage: Usage, pass: string, onCall?: (call: AwsCall) => unknown): NonNullable<Host['adopt']> {
  return (service, { middlewareStack }) => {
    middlewareStack.add(
      (next) => async (args) => {
        if (service !== 'dynamodb') return next(args);
        checkRequest(args.input as object);
        // What an update comes to is only known afterwards, so one that is too large fails with its change made.
        const wholeItem = 'UpdateExpression' in args.input && { ReturnValues: 'ALL_NEW' };
        const input = { ...args.input, ...wholeItem, ReturnConsumedCapacity: 'TOTAL' };
        const result = await next({ ...args, input });
        checkItem((result.output as { Attributes?: Record<string, AttributeValue> }).Attributes ?? {});
        return result;
      },
      { step: 'initialize' },
    );
    // After signing, so that the pass is in no presigned URL.
    middlewareStack.add(
      (next, { commandName = '' }) =>
        async (args) => {
          (args.request as { headers: Record<string, string> }).headers[PASS_HEADER] = pass;
          await onCall?.({ service, action: commandName.replace(/Command$/, ''), input: { ...args.input } });
          if (service in usage && service !== 'lambda') usage[service as keyof Usage].requests++;
          const result = await next(args);
          const consumed = (result.output as { ConsumedCapacity?: ConsumedCapacity | ConsumedCapacity[] })
            .ConsumedCapacity;
          const units = sum([consumed ?? []].flat().map(({ CapacityUnits = 0 }) => CapacityUnits));
          usage.dynamodb[READS.test(commandName) ? 'readUnits' : 'writeUnits'] += units;
          return result;
        },
      { step: 'deserialize', priority: 'high' },
    );
  };
}

/** Counts a function's invocations and their time. */
export function billed<Event, Result>({ lambda }: Usage, memoryMb: number, invoke: (event: Event) => Promise<Result>) {
  return (event: Event) => {
    const start = performance.now();
    return invoke(event).finally(() => {
      lambda.requests++;
      lambda.gigabyteSeconds += ((performance.now() - start) / 1000) * (memoryMb / 1024);
    });
  };
}
