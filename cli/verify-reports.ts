import type { Difference, Operation } from '../client/index.ts';
import { plural } from '../lib/general/text.ts';
import { differencesIn } from '../lib/model/state/verification.ts';
import { formatTable } from './terminal.ts';

type Result = NonNullable<Operation['result']>;

const keyText = ({ key }: Difference) =>
  Object.entries(key)
    .map(([name, value]) => `${name}=${value ?? 'NULL'}`)
    .join(' ');

export function findings(result: Result, differences: Difference[]): string[] {
  const { rows = 0, missing, extra, different, dirty = 0 } = result;
  const count = differencesIn(result);
  const found = count > 0 ? `${missing} missing, ${extra} extra, ${different} different` : 'no differences';
  const summary = `Compared ${plural(rows, 'row')}: ${found}${dirty > 0 ? `, apart from ${plural(dirty, 'dirty row')}` : ''}.`;
  if (differences.length === 0) return [summary];
  const table = formatTable(
    ['table', 'key', 'difference', 'columns'],
    differences.map((one) => [one.table, keyText(one), one.kind, one.columns.join(', ')]),
  );
  return [table, ...(count > differences.length ? ['Add --json for more of them.'] : []), '', summary];
}

export function verifyReport(result: Result, differences: Difference[], { repair }: { repair?: boolean }): string {
  const next = repair ? `Repaired ${plural(result.repaired ?? 0, 'row')}.` : 'Add --repair to mend them.';
  const lines = [...findings(result, differences), ...(differencesIn(result) > 0 ? [next] : [])];
  return [...lines, ...(result.problems ?? [])].join('\n');
}
