import { z } from 'zod';
import { mapAll } from '../../general/concurrency.ts';
import { jsonBytes } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import { isTaskTable } from '../../model/shaping/planned-table.ts';
import type { Lag } from '../../model/state/health.ts';
import { HEALTHS, standingOfTask } from '../../model/state/health.ts';
import type { Counters } from '../../model/state/table.ts';
import type { Task, TaskRecord } from '../../model/state/task.ts';
import { TASK_STATUSES } from '../../model/state/task-status.ts';
import { queryAll } from '../../store/paging.ts';
import type { StandingTable } from '../../store/standing.ts';
import { standingTables } from '../../store/standing.ts';
import { TASKS, withPlan } from '../../store/tasks.ts';
import { MOST_ANSWER_BYTES } from '../limits.ts';
import { route, taskNamed } from '../route.ts';

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number];

interface Measured {
  task: Task;
  tables: StandingTable[];
}

interface Family {
  name: string;
  type: 'gauge' | 'counter';
  help: string;
  samples(measured: Measured): Sample[];
}

/** Prometheus's own word for a value that is not known. */
const lagValue = (lag: Lag) => lag ?? Number.NaN;

const oneOf = (label: string, choices: readonly string[], chosen: string) =>
  choices.map((choice): Sample => [{ [label]: choice }, Number(choice === chosen)]);

/** The rows that belong to no table have `table=""`, once there are any. */
const byTable =
  (samples: (table: StandingTable) => Sample[]) =>
  ({ tables }: Measured) =>
    tables
      .filter(({ planned, record }) => !isTaskTable(planned) || record.counters.read > 0)
      .flatMap((table) =>
        samples(table).map(([labels, value]): Sample => [{ table: table.planned.source, ...labels }, value]),
      );

const counted = (name: string, type: Family['type'], counter: keyof Counters, help: string): Family => ({
  name,
  type,
  help,
  samples: byTable(({ record }) => [[{}, record.counters[counter]]]),
});

const FAMILIES: Family[] = [
  {
    name: 'lag_seconds',
    type: 'gauge',
    help: 'Age of the oldest change that is neither written nor dirty; NaN if unknown.',
    samples: byTable(({ lagSeconds }) => [[{}, lagValue(lagSeconds)]]),
  },
  {
    name: 'health',
    type: 'gauge',
    help: "1 for the table's health.",
    samples: byTable(({ health }) => oneOf('health', HEALTHS, health)),
  },
  counted('read_total', 'counter', 'read', 'Changes that were written, set aside, superseded or ignored.'),
  counted('written_total', 'counter', 'written', 'Changes that were written.'),
  counted('superseded_total', 'counter', 'superseded', 'Changes that a later one overtook.'),
  counted('ignored_total', 'counter', 'ignored', 'Changes that an operator gave up.'),
  counted('dirty_rows', 'gauge', 'dirty', 'Dirty rows that stand.'),
  counted('held_changes', 'gauge', 'held', 'Changes that are held until the table writes again.'),
  {
    name: 'task_health',
    type: 'gauge',
    help: "1 for the task's health.",
    samples: ({ task, tables }) => oneOf('health', HEALTHS, standingOfTask(task, tables).health),
  },
  {
    name: 'task_status',
    type: 'gauge',
    help: "1 for the task's status.",
    samples: ({ task }) => oneOf('status', TASK_STATUSES, task.status),
  },
];

const quoted = (value: string) => `"${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;

function linesOf({ name, type, help, samples }: Family, all: Measured[]): string[] {
  const lines = all.flatMap((measured) =>
    samples(measured).map(([own, value]) => {
      const labels = Object.entries({ task: measured.task.id, ...own }).map(
        ([label, text]) => `${label}=${quoted(text)}`,
      );
      return `rowkeeper_${name}{${labels.join()}} ${value}`;
    }),
  );
  return [`# HELP rowkeeper_${name} ${help}`, `# TYPE rowkeeper_${name} ${type}`, ...lines];
}

export const metricsRoute = route({
  at: 'GET /v1/metrics',
  summary: "Lag, health and counters of every table, in Prometheus's text format",
  access: 'viewer',
  query: z.strictObject({ task: z.string().optional().describe('Only this task') }),
  contentType: 'text/plain; version=0.0.4; charset=utf-8',
  answer: z.string(),
  async handle({ services, query }) {
    const records = query.task
      ? [await taskNamed(services, query.task)]
      : await queryAll<TaskRecord>(services.items, TASKS);
    const measure = async (record: TaskRecord) => {
      const task = await withPlan(services, record);
      return { task, tables: await standingTables(services, task) };
    };
    const measured = await mapAll(records, measure, 8);
    const text = `${FAMILIES.flatMap((family) => linesOf(family, measured)).join('\n')}\n`;
    if (jsonBytes(text) <= MOST_ANSWER_BYTES) return text;
    const remedy = query.task ? "Read the task's tables page by page, or split it." : 'Scrape each task with ?task=.';
    throw new Problem(409, `These metrics are larger than the 6 MB that Lambda can answer. ${remedy}`);
  },
});
