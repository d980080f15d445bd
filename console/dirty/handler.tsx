// Ignore, retry and export of the dirty rows that some lines count, and of no others.
import type { CauseCount, ExportFormat, Operation, Row, Selection, Table } from '../../client/index.ts';
import { sum, unique } from '../../lib/general/collections.ts';
import { useFeedback } from '../feedback/feedback.tsx';
import { t } from '../language.ts';
import { namesOf, useRefusal, useShownTask } from '../parts/shown-task.ts';
import { Listing } from '../parts/text.tsx';
import { useSession } from '../session.ts';
import { countedReason } from './reason.ts';

type Verb = 'retry' | 'ignore' | 'export';

const START_POLL_MS = 250;
const START_POLLS = 80;

const lineText = (line: CauseCount) => `${line.table ?? t('noTable')} · ${countedReason(line)}`;

/** `selection` narrows the lines' tables to their rows: by id, or by cause and `asOf`. */
export function useHandler(lines: CauseCount[], selection: Omit<Selection, 'all' | 'tables'>) {
  const { api, task, tables } = useShownTask();
  const { lacks } = useSession();
  const barred = useRefusal(task);
  const { ask, follow } = useFeedback();
  const byName = new Map<string | null, Table>(tables.map((table) => [table.source, table]));

  function refusalFor(verb: Verb, { table: name, cause }: CauseCount) {
    if (verb === 'retry' && cause === 'malformed') return 'not-retryable';
    const table = byName.get(name);
    // Such a table is started first, which ends its automatic attempts.
    return table?.status === 'handling-dirty' ? undefined : table?.refusals[verb];
  }

  function planFor(verb: Verb) {
    const taken = lines.filter((line) => !refusalFor(verb, line));
    const names = unique(taken.map(({ table }) => table));
    const toStart = names.flatMap((name) => byName.get(name) ?? []).filter(({ status }) => status === 'handling-dirty');
    const [first] = lines;
    const refusal = taken.length === 0 ? t((first && refusalFor(verb, first)) ?? 'no-dirty-rows') : undefined;
    const leftOut = lines.flatMap((line) => {
      const why = refusalFor(verb, line);
      return why ? `${lineText(line)}\n${t(why)}` : [];
    });
    return {
      taken,
      leftOut: leftOut.length > 0 && <Listing lead={t('leftOut')} lines={leftOut} />,
      toStart: namesOf(toStart),
      selection: { ...selection, tables: names },
      refusal: (verb === 'export' ? lacks('operator') : barred) ?? refusal,
    };
  }

  async function startTable(name: string): Promise<void> {
    const table = api.table(name);
    await table.start();
    for (let polls = 0; polls < START_POLLS && (await table.get()).status === 'handling-dirty'; polls++)
      await new Promise((resolve) => setTimeout(resolve, START_POLL_MS));
  }

  const runAfterStarting = (names: string[], start: () => Promise<Operation>) =>
    follow(api, () => Promise.all(names.map(startTable)).then(start));

  const [retrying, ignoring, exporting] = [planFor('retry'), planFor('ignore'), planFor('export')];

  async function ignore(): Promise<Operation | undefined> {
    const { taken, leftOut, toStart } = ignoring;
    const count = sum(taken.map(({ count }) => count));
    const waiting = count < task.counters.dirty ? sum(taken.map(({ waiting = 0 }) => waiting)) : 0;
    const warning = (
      <>
        <Listing lead={t('ignoreWarning', { count })} lines={taken.map(lineText)} />
        {waiting > 0 && <p>{t('leftWaiting', { count: waiting })}</p>}
        {leftOut}
        {toStart.length > 0 && t('startsFirst', { list: toStart.join(', ') })}
      </>
    );
    return (await ask(warning, t('ignore')))
      ? runAfterStarting(toStart, () => api.ignore(ignoring.selection))
      : undefined;
  }

  async function retry(how: { set?: Row; fromSource?: true } = {}): Promise<Operation | undefined> {
    const { leftOut, toStart } = retrying;
    if (leftOut && !(await ask(leftOut, t('retryOthers')))) return undefined;
    return runAfterStarting(toStart, () => api.retry({ ...retrying.selection, ...how }));
  }

  return {
    refusals: { retry: retrying.refusal, ignore: ignoring.refusal, export: exporting.refusal },
    startsFirst: retrying.toStart.length > 0,
    ignore,
    retry,
    export: (format: ExportFormat) => follow(api, () => api.export(exporting.selection, format)),
  };
}
