// Judges deferrable unique and exclusion constraints in PostgreSQL's place.
import type { PoolClient } from 'pg';
import { groupBy, memoized } from '../../../general/collections.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import type { Write } from '../../../ports/target.ts';
import type { PostgresColumn } from '../catalog.ts';
import type { Deferrable } from '../deferrables.ts';
import { encodeOrNull } from '../encode.ts';
import { arrayLiteral, quote, select } from '../pool.ts';
import { accessByKey, matchesKey, type TableContext } from './statements.ts';

/** A written row, by the text of its constrained values, and the texts of all rows that clash with those. */
interface Meeting {
  index: number;
  text: string;
  /** Itself among them. Given for one of the rows that have this text. */
  rivals?: string[];
}

/** Its fields are the write's place `n`, and the constrained values e0, e1 and so on. */
function writtenRows(context: TableContext, { elements, condition }: Deferrable, given: PostgresColumn[]): string {
  const { table, isBag } = context;
  const fields = given.map((_, at) => `unnest($${at + 2}::text[]) as c${at}`);
  const rows = `select ${fields}, unnest($1::int[]) as n`;
  const constrained = elements.map(({ expression }, at) => `${expression} as e${at}`);
  // Nothing identifies a bag's row, but the write has its values.
  if (isBag) {
    const row = given.map(({ name, sized }, at) => `c${at}::${sized} as ${quote(name)}`);
    return `select rowkeeper_n as n, ${constrained} from (select n as rowkeeper_n, ${row} from (${rows}) v) t where ${condition}`;
  }
  const names = given.map(({ name }) => name);
  const own = `select ${names.map(quote)}, ${elements.map(({ expression }, at) => `${expression} as rowkeeper_${at}`)}`;
  return `select v.n, ${elements.map((_, at) => `t.rowkeeper_${at} as e${at}`)}
    from (${rows}) v join (${own} from ${table.sql} where ${condition}) t on ${matchesKey(context, names, rows)}`;
}

/** Rows with equal values are asked about once, or a thousand of them would meet each other a million times. */
function meetingsSql(context: TableContext, constraint: Deferrable, given: PostgresColumn[]): string {
  const { elements, condition, nullsAreEqual } = constraint;
  const clash = elements.map(({ expression, operator }, at) => {
    const holds = `${expression} operator(${operator}) rowkeeper_row.e${at}`;
    return nullsAreEqual ? `(${holds} or ${expression} is null and rowkeeper_row.e${at} is null)` : holds;
  });
  const textOf = (values: string[]) => `row(${values})::text collate "C"`;
  const own = textOf(elements.map((_, at) => `e${at}`));
  const rivals = `select ${textOf(elements.map(({ expression }) => expression))} from ${context.table.sql}
    where ${[condition, ...clash].join(' and ')}`;
  return `select n, ${own}, case when row_number() over (partition by ${own}) = 1 then array_to_json(array(${rivals})) end
    from (${writtenRows(context, constraint, given)}) rowkeeper_row order by n`;
}

/** A write loses to a row that no write made, and to an earlier write that has not lost itself. */
function losers(meetings: Meeting[]): number[] {
  const written = groupBy(new Map(meetings.map((one) => [one.index, one])).values(), ({ text }) => text);
  const rivalsOf = new Map(
    meetings.flatMap(({ text, rivals }) => (rivals ? [[text, [...groupBy(rivals, (rival) => rival)]] as const] : [])),
  );
  const standing = new Set<string>();
  return meetings.flatMap(({ index, text }) => {
    const loses = rivalsOf
      .get(text)
      ?.some(([rival, rows]) => standing.has(rival) || rows.length > (written.get(rival)?.length ?? 0));
    if (!loses) standing.add(text);
    return loses ? [index] : [];
  });
}

function rejectionBy({ name, isExclusion, elements }: Deferrable): Rejection {
  const column = elements.length === 1 ? (elements[0]?.column ?? null) : null;
  const [code, broken] = isExclusion
    ? ['23P01', 'conflicting key value violates exclusion']
    : ['23505', 'duplicate key value violates unique'];
  return { cause: 'unique', column, code, message: `${broken} constraint "${name}"` };
}

/** See `TargetTransaction.findClashes`. */
export async function findClashes(
  client: PoolClient,
  context: TableContext,
  writes: Write[],
): Promise<Map<number, Rejection>> {
  const { table, key, isBag } = context;
  const clashes = new Map<number, Rejection>();
  const rows = [...writes.entries()].filter(([, { op }]) => op !== 'delete');
  if (table.deferrables.length === 0 || rows.length === 0) return clashes;
  const given = isBag ? table.columns : key;
  const literals = given.map((column) => {
    const placeIn = memoized((columns: string[]) => columns.indexOf(column.name));
    return arrayLiteral(rows.map(([, { columns, values }]) => encodeOrNull(column, values[placeIn(columns)])));
  });
  await client.query(`savepoint clashing;${accessByKey(context).plan.enter}`);
  for (const constraint of table.deferrables) {
    const found = await select(client, meetingsSql(context, constraint, given), [
      `{${rows.map(([index]) => index)}}`,
      ...literals,
    ]);
    const meetings = found.map(([index, text, rivals]) => ({
      index: Number(index),
      text: text as string,
      rivals: rivals ? JSON.parse(rivals) : undefined,
    }));
    for (const index of losers(meetings)) if (!clashes.has(index)) clashes.set(index, rejectionBy(constraint));
  }
  await client.query('rollback to clashing; release clashing');
  return clashes;
}
