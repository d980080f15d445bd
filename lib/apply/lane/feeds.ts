// A feed may send changes again in other batches. Each table remembers how far it has come in each feed.
import { measure } from '../../model/changes/change.ts';
import type { FeedSpan } from '../../model/state/messages.ts';
import type { TableRecord } from '../../model/state/table.ts';
import { packBatch, unpackBatch } from '../../store/batches.ts';
import type { Input } from './backlog.ts';

export type Marks = TableRecord['feeds'];

export const markedAt = (marks: Marks, { name, last, times }: FeedSpan): Marks => {
  const newestAt = times?.[1];
  return { ...marks, [name]: { position: last, at: newestAt && Math.max(newestAt, marks[name]?.at ?? 0) } };
};

/** What is new in the input, if anything. */
export async function unseenPart(marks: Marks, feed: FeedSpan, input: Input): Promise<Input | undefined> {
  const mark = marks[feed.name];
  // A topic that is made again counts from zero, but its records are newer than any seen.
  const startsAgain = mark?.at !== undefined && (feed.times?.[0] ?? 0) > mark.at;
  if (!mark || feed.first > mark.position || startsAgain) return input;
  if (feed.last <= mark.position) return undefined;
  const { changes, positions = [], indexes } = unpackBatch(await input.text());
  const start = positions.findIndex((position) => position > mark.position);
  const unseen = changes.slice(start);
  const text = packBatch({ changes: unseen, positions: positions.slice(start), indexes: indexes?.slice(start) });
  return { ...input, ...measure(unseen), text: async () => text, bulk: undefined };
}
