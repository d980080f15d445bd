// The target's foreign keys hold at every moment, except while one of their tables is in its full sync.
import { isSyncing } from '../../../lib/model/state/sync.ts';
import { spell } from './contents.ts';

/** The API shows a paused table as that, also amid its full sync. So this asks the records. */
function syncingTables({ records, planned }) {
  const isCopied = (table) => {
    const record = records.find(({ sk }) => sk === table.id);
    return record ? isSyncing({ planned: table, record }) : table.sync > 0;
  };
  return planned.filter(isCopied).map(({ source }) => source);
}

export function watchKeys(pipeline) {
  const { world, target } = pipeline;
  let broken = [];
  /** Keys that were added after a writer had read the catalogue, and that its transaction broke. */
  let unforeseen = [];

  function judge() {
    const judged = broken.filter((key) => target.foreignKeys.includes(key) && !unforeseen.includes(key));
    const syncing = judged.length > 0 ? syncingTables(pipeline) : [];
    for (const key of judged.filter(({ child, parent }) => !syncing.includes(child) && !syncing.includes(parent)))
      world.bugs.push(`${key.name} is broken by ${spell(target, key.child, target.orphansOf(key)[0])}`);
  }

  target.observers.push(({ knownKeys }) => {
    broken = target.foreignKeys.filter((key) => target.orphansOf(key).length > 0);
    unforeseen = broken.filter((key) => unforeseen.includes(key) || !knownKeys.includes(key));
    judge();
  });
  world.aws.observers.push(judge);
}
