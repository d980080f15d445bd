import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import * as api from '../functions/api.ts';
import * as copier from '../functions/copier.ts';
import * as exporter from '../functions/exporter.ts';
import * as ingest from '../functions/ingest.ts';
import * as notifier from '../functions/notifier.ts';
import * as reader from '../functions/reader.ts';
import * as retrier from '../functions/retrier.ts';
import * as verifier from '../functions/verifier.ts';
import * as writer from '../functions/writer.ts';
import type { Config } from '../lib/connectors/aws/config.ts';
import { createServices } from '../lib/connectors/create-services.ts';
import { powertoolsLog } from '../lib/connectors/environment.ts';
import { ADMIN_TOKEN_SECRET, FUNCTIONS, type FunctionName, QUEUE_NAMES, QUEUES, SWEEP } from '../lib/model/topology.ts';
import type { ProcessLog, Services } from '../lib/ports/services.ts';
import { type AwsCall, billed, emptyUsage, meter } from './aws/meter.ts';
import { AwsError } from './aws/protocol.ts';
import { type EmbeddedAws, startAws } from './aws/services.ts';
import { MovableClock } from './clock.ts';
import { consoleDirectory } from './console.ts';
import { openDataFolder } from './data-folder.ts';
import { EmbeddedFunction, type Environment } from './function.ts';
import { type ApiHandler, proxy } from './gateway.ts';
import { listen } from './http.ts';
import { consumeKafka } from './kafka.ts';
import { Mapping } from './mapping.ts';
import { localRoutes } from './routes.ts';

const CONSUMERS = { ingest, writer, retrier, notifier, exporter, reader, verifier, copier };
const SETTLE_MS = 5000;

export interface RuntimeOptions {
  dataDir: string;
  /** 0 takes any free port. */
  port: number;
  /** The admin token. Default: the one kept in the data folder, or a new one. */
  token?: string;
  /** Hosts that webhooks may use besides the vendors' own and loopback. */
  webhookHosts?: string[];
  log?: ProcessLog;
  onMetric?: Services['metric'];
  /** Default: those of a deployment. */
  timeoutSeconds?: Partial<Record<FunctionName, number>>;
  /** The call waits for what this answers. */
  onAwsCall?(caller: FunctionName, call: AwsCall): unknown;
  /** Runs the functions elsewhere. Default: in this process. */
  environmentOf?(name: FunctionName, config: Config, aws: EmbeddedAws): Environment<unknown, unknown>;
}

export type Runtime = Awaited<ReturnType<typeof startRuntime>>;

async function settleAdminToken({ secrets }: Services, given: string | undefined): Promise<string> {
  const kept = await secrets.read(ADMIN_TOKEN_SECRET);
  const token = given || kept || randomBytes(24).toString('base64url');
  if (token !== kept) {
    await secrets.remove(ADMIN_TOKEN_SECRET);
    await secrets.create(ADMIN_TOKEN_SECRET, token);
  }
  return token;
}

/** Runs the real handlers, with the real SDK clients, against services on loopback. */
export async function startRuntime(options: RuntimeOptions) {
  const folder = await openDataFolder(options.dataDir);
  // The port is taken first, since the functions need its address. Requests wait until they are ready.
  let serve = (_handler: ApiHandler) => {};
  const ready = new Promise<ApiHandler>((resolve) => {
    serve = resolve;
  });
  const gateway = await listen(options.port, async (request, response) => proxy(request, response, await ready)).catch(
    async (error) => {
      await folder.close();
      throw error.code === 'EADDRINUSE'
        ? new Error(`Port ${options.port} is in use. Choose another with --port.`)
        : error;
    },
  );
  const clock = await MovableClock.open(folder.shelf('clock'));
  const aws = await startAws(folder, clock);
  const usage = emptyUsage();
  const log = options.log ?? powertoolsLog('ERROR');
  const config = { ...aws.resources, consoleUrl: `${gateway.url}/`, webhookHosts: options.webhookHosts ?? [] };
  const closers: (() => unknown)[] = [];

  function connect(caller?: FunctionName, tally = usage) {
    let isEnded = false;
    const adopt = meter(tally, aws.pass, (call) => {
      if (isEnded) throw new AwsError('Ended', 'The function has been ended');
      return caller && options.onAwsCall?.(caller, call);
    });
    const host = {
      clock,
      log: { write: (...line) => isEnded || log.write(...line) } satisfies ProcessLog,
      metric: options.onMetric ?? (() => {}),
      allowLoopback: true,
      poolSize: caller === 'copier' ? QUEUES.copies.maxConcurrency : undefined,
      settings: aws.ownSettings,
      adopt,
    };
    const services = createServices(config, host);
    function end(): Promise<void> {
      isEnded = true;
      return services.close();
    }
    closers.push(end);
    return { services, end };
  }

  function deploy<Event, Result>(
    name: FunctionName,
    createHandler: (services: Services) => (event: Event, context: Context) => Promise<Result>,
  ) {
    function createEnvironment() {
      if (options.environmentOf) return options.environmentOf(name, config, aws) as Environment<Event, Result>;
      const { services, end } = connect(name);
      return { handler: createHandler(services), end };
    }
    const timeoutSeconds = options.timeoutSeconds?.[name] ?? FUNCTIONS[name].timeoutSeconds;
    const { invoke } = new EmbeddedFunction(timeoutSeconds, createEnvironment, ({ message }) =>
      log.write('ERROR', message, { function: name }),
    );
    return name === 'reader' ? invoke : billed(usage, FUNCTIONS[name].memoryMb, invoke);
  }

  const { services } = connect();
  const token = await settleAdminToken(services, options.token);
  const mappings = QUEUE_NAMES.map((name) => {
    const consumer = QUEUES[name].consumer as keyof typeof CONSUMERS;
    const invoke = deploy<SQSEvent, unknown>(consumer, CONSUMERS[consumer].createHandler) as (
      event: SQSEvent,
    ) => Promise<SQSBatchResponse>;
    return { name, mapping: new Mapping(name, aws.queues[name], invoke, clock, usage) };
  });
  // Its polling has no counterpart on AWS, so it is left out of the usage.
  const stopKafka = consumeKafka(connect(undefined, emptyUsage()).services, deploy('ingest', ingest.createHandler));

  let cancelSweep = () => {};
  function sweep(): void {
    cancelSweep = clock.when(clock.now() + SWEEP.everyMinutes * 60_000, sweep);
    aws.queues.retries.send({ MessageBody: JSON.stringify(SWEEP.message) }).catch(() => {});
  }
  sweep();

  /** Waits a while for work that is ready. Readers never finish, so they are not waited for. */
  async function settle(milliseconds = SETTLE_MS): Promise<void> {
    const isBusy = () => mappings.some(({ name, mapping }) => name !== 'reads' && !mapping.isIdle);
    const deadline = Date.now() + milliseconds;
    do await sleep(10);
    while (isBusy() && Date.now() < deadline);
  }

  async function advance(seconds: number): Promise<void> {
    await settle();
    await clock.advance(seconds);
  }

  const routes = localRoutes(aws, usage, advance);
  serve(deploy('api', (services) => api.createHandler(services, routes, consoleDirectory)));

  return {
    url: gateway.url,
    token,
    aws,
    usage,
    services,
    settle,
    clock,
    advance,
    async stop() {
      cancelSweep();
      await Promise.all([gateway.close(), stopKafka()]);
      await Promise.all(mappings.map(({ name, mapping }) => mapping.stop(name === 'reads' ? 0 : SETTLE_MS)));
      await aws.close();
      await Promise.all(closers.map((close) => close()));
      await folder.close();
    },
  };
}
