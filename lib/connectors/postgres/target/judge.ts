// Finds the bad rows inside the server, in one round trip. It tries a few rows at a time and narrows down on failure,
// so it opens far fewer subtransactions than a loop over single rows would.
import { randomUUID } from 'node:crypto';
import type { PoolClient, QueryArrayResult } from 'pg';
import { getOrMake } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import { INTERRUPTION } from '../errors.ts';
import { arrayLiteral, select } from '../pool.ts';
import { STAGING, stage } from './copy.ts';
import { MISSING_ROW_STATE, rejectionFor } from './rejections.ts';
import { planOfWrites, statementsFor, type TableContext } from './statements.ts';

const LONGEST_STRIDE = 32;
/** Between rows that are already suspected, failures are rare. */
const STRIDE_BETWEEN_SUSPECTS = 256;

const FAILURES = "select unnest(current_setting('rowkeeper.failures')::text[])";

export interface JudgeOptions {
  /** Whether a run's rows must go one at a time. */
  oneByOne(run: Run): boolean;
  /** Sends the rows by COPY instead of as a parameter. */
  staged?: boolean;
  /** Rows to try alone, in their place. */
  suspects?: Set<EncodedWrite>;
  /** Only the verdicts are wanted, so what is written is undone. */
  isRehearsal?: boolean;
}

function branchFor(context: TableContext, run: Run, isSingle: boolean): string {
  const fields = (first: string) => run.columns.map((_, at) => `rk_data[${first} + ${at}] as c${at}`);
  // One row needs no join, so it is found by index also where a trigger leaves the planner its choice.
  const rows = isSingle
    ? `select ${fields('rk_at')}`
    : `select ${fields('rk_p')} from generate_series(rk_at, rk_at + (rk_take - 1) * rk_width, rk_width) rk_p`;
  const statements = statementsFor(
    context,
    run,
  )(rows).map((sql) =>
    sql.startsWith('select') ? `if exists (${sql}) then raise sqlstate '${MISSING_ROW_STATE}'; end if;` : `${sql};`,
  );
  return statements.join('\n') || 'null;';
}

function program(branches: string[], data: string): string {
  const tag = `$rk${randomUUID().slice(0, 8)}$`;
  return `do ${tag} #variable_conflict use_variable
    declare
      rk_data text[] := ${data};
      rk_runs int[] := current_setting('rowkeeper.runs')::int[];
      rk_failures text[] := '{}';
      rk_at int := 1; rk_row int := 0; rk_stride int := 8;
      rk_left int; rk_width int; rk_take int;
    begin
      for rk_run in 1 .. array_length(rk_runs, 1) by 4 loop
        rk_left := rk_runs[rk_run + 1]; rk_width := rk_runs[rk_run + 2];
        while rk_left > 0 loop
          rk_take := least(rk_stride, rk_left, rk_runs[rk_run + 3]);
          begin
            case rk_runs[rk_run] ${branches.map((branch, at) => `when ${at} then ${branch}`).join('\n')} end case;
            rk_stride := least(rk_stride + (rk_stride + 1) / 2, ${STRIDE_BETWEEN_SUSPECTS});
          exception when others or assert_failure then
            if sqlstate ~ '${INTERRUPTION}' then raise; end if;
            if rk_take > 1 then rk_stride := (rk_take + 3) / 4; continue; end if;
            rk_failures := array_append(rk_failures, rk_row || ' ' || sqlstate || ' ' || substr(sqlerrm, 1, 1000));
            rk_stride := greatest(rk_stride, 2);
          end;
          rk_at := rk_at + rk_take * rk_width; rk_row := rk_row + rk_take; rk_left := rk_left - rk_take;
        end loop;
      end loop;
      perform set_config('rowkeeper.failures', rk_failures::text, true);
    end ${tag}`;
}

/** The lengths of a run's parts, where each suspect is a part of its own. */
function stretches({ writes }: Run, suspects: JudgeOptions['suspects']): number[] {
  const cuts = suspects?.size ? writes.flatMap((write, at) => (suspects.has(write) ? [at, at + 1] : [])) : [];
  return [...cuts, writes.length].map((end, at) => end - (cuts[at - 1] ?? 0)).filter((length) => length > 0);
}

/** Writes the runs in order, leaves out the rows that the table refuses, and answers why by the write's index. */
export async function judge(
  client: PoolClient,
  context: TableContext,
  runs: Run[],
  { oneByOne, staged, suspects, isRehearsal }: JudgeOptions,
): Promise<Map<number, Rejection>> {
  const branches: string[] = [];
  const known = new Map<string[], Map<string, number>>();
  const branchOf = (run: Run) =>
    getOrMake(
      getOrMake(known, run.columns, () => new Map()),
      run.op,
      () => branches.push(branchFor(context, run, oneByOne(run))) - 1,
    );
  const longest = suspects?.size ? STRIDE_BETWEEN_SUSPECTS : LONGEST_STRIDE;
  const plan = runs.flatMap((run) => {
    const [branch, stride] = [branchOf(run), oneByOne(run) ? 1 : longest];
    return stretches(run, suspects).flatMap((length) => [branch, length, run.columns.length, stride]);
  });
  const writes = runs.flatMap((run) => run.writes);
  const values: Value[] = [];
  for (const write of writes) for (const value of write.values) values.push(value);

  if (staged)
    await stage(
      client,
      2,
      values.map((value, at) => [String(at), value]),
      Number.POSITIVE_INFINITY,
    );
  await select(
    client,
    "select set_config('rowkeeper.runs', $1, true) is null, set_config('rowkeeper.data', $2, true) is null",
    [`{${plan}}`, staged ? '{}' : arrayLiteral(values)],
  );
  const data = staged
    ? `array(select c1 from ${STAGING} order by c0::int)`
    : "current_setting('rowkeeper.data')::text[]";
  const block = program(branches, data);
  const { enter, leave } = planOfWrites(context, runs);
  const statements = [
    ...(isRehearsal ? ['savepoint rehearsal'] : []),
    // A custom plan would copy the whole array into every statement.
    ...(context.legacy ? [] : ['set local plan_cache_mode = force_generic_plan']),
    enter,
    context.legacy ? block.replace(' or assert_failure', '') : block,
    FAILURES,
    leave,
    ...(isRehearsal ? ['rollback to rehearsal', 'release rehearsal'] : []),
    ...(staged ? [`drop table ${STAGING}`] : []),
  ];
  const results = (await client.query({
    text: statements.join(';'),
    rowMode: 'array',
  })) as unknown as QueryArrayResult[];
  const failures = results.find(({ command }) => command === 'SELECT')?.rows as Value[][];
  return new Map(
    failures.map(([failure]) => {
      const [row, code = '', ...message] = (failure as string).split(' ');
      const write = writes[Number(row)] as EncodedWrite;
      return [write.index, rejectionFor(context, write, code, message.join(' '))];
    }),
  );
}
