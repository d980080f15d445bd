import { type Command, InvalidArgumentError, Option } from 'commander';
import {
  allItems,
  type Client,
  createClient,
  type Difference,
  everyItem,
  type Operation,
  type Page,
  type PageOptions,
  type TaskClient,
} from '../client/index.ts';
import { shownAction } from '../client/standing.ts';
import { plural } from '../lib/general/text.ts';
import { CliError, EXIT } from './exit.ts';
import { progressBar, say } from './terminal.ts';

export const DEFAULT_PORT = 4510;
const DIFFERENCES_SHOWN = 20;

export interface Context<Options> {
  client: Client;
  options: Options & { json?: boolean; yes?: boolean };
  /** Prints `data` for scripts, or `text` for people. */
  show(data: unknown, text: () => string): void;
}

/** Adds the options that every command which calls the API has. */
export function remote<Options>(
  command: Command,
  action: (context: Context<Options>, ...args: string[]) => Promise<void>,
): Command {
  return command
    .addOption(
      new Option('--url <url>', "the API's address").env('ROWKEEPER_URL').default(`http://127.0.0.1:${DEFAULT_PORT}`),
    )
    .addOption(new Option('--token <token>', 'your token').env('ROWKEEPER_TOKEN'))
    .option('--json', 'print JSON, for scripts')
    .option('-y, --yes', 'do not ask before anything destructive')
    .action(() => {
      const options = command.opts<Context<Options>['options'] & { url: string; token?: string }>();
      if (!options.token) throw new CliError('No token. Set ROWKEEPER_TOKEN, or give --token.', EXIT.denied);
      const client = createClient({ url: options.url, token: options.token.trim() });
      const show = (data: unknown, text: () => string) =>
        options.json ? void process.stdout.write(`${JSON.stringify(data)}\n`) : say(text());
      return action({ client, options, show }, ...command.args);
    });
}

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export async function finish(
  task: TaskClient,
  started: Operation,
  { unit = 'rows', timeoutSeconds = Number.POSITIVE_INFINITY }: { unit?: string; timeoutSeconds?: number } = {},
): Promise<Operation> {
  const [bar, deadline] = [progressBar(unit), Date.now() + timeoutSeconds * 1000];
  function follow({ action, status, progress }: Operation): void {
    bar.update(progress.done, progress.total);
    if (Date.now() > deadline && (status === 'queued' || status === 'running'))
      throw new CliError(`The ${action} is not done after ${plural(timeoutSeconds, 'second')}.`, EXIT.failed);
  }
  return succeeded(await task.wait(started, follow).finally(bar.stop));
}

export function succeeded(operation: Operation): Operation {
  if (operation.status === 'failed')
    throw new CliError(`The ${shownAction(operation)} failed. ${operation.result?.error}`, EXIT.failed);
  return operation;
}

/** A script gets all that were kept, and a person the first few. */
export async function differencesOf(task: TaskClient, { id }: Operation, wantsAll?: boolean): Promise<Difference[]> {
  return wantsAll
    ? allItems((page) => task.differences(id, page))
    : (await task.differences(id, { limit: DIFFERENCES_SHOWN })).items;
}

export async function firstItems<T>(list: (page: PageOptions) => Promise<Page<T>>, count: number): Promise<T[]> {
  const items: T[] = [];
  for await (const item of everyItem((page) => list({ ...page, limit: Math.min(1000, count + 1) })))
    if (items.push(item) >= count) break;
  return items.slice(0, count);
}
