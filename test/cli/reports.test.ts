import { expect, test } from 'vitest';
import { tablesReport } from '../../cli/reports.ts';

const counters = { read: 10, written: 10, dirty: 0, held: 0 };
const healthy = { status: 'incremental', health: 'ok', lagSeconds: 0, error: null, drift: null, waitingFor: [] };
const tables = (count, own) =>
  Array.from({ length: count }, (_, n) => ({ ...healthy, source: `t${n}`, counters, ...own(n) }));
const listedIn = (report) => report.match(/^t\d+(?= {2})/gm);

test('status leads with the gravest tables, and sums up the healthy ones unless all are wanted', () => {
  const some = {
    7: { status: 'full-sync', health: 'behind', fullSync: { done: 1, total: 2 } },
    50: { health: 'attention', counters: { ...counters, dirty: 1 } },
    99: { status: 'aborted', health: 'attention', error: 'It is locked.' },
  };
  const all = tables(137, (n) => some[n]);
  const report = tablesReport(all);
  expect(listedIn(report)).toEqual(['t99', 't50', 't7']);
  expect(report).toContain('t99: It is locked.\n\n134 other tables: incremental and ok, with 1,340 changes written.');
  expect(listedIn(tablesReport(all, true))).toHaveLength(137);
  expect(tablesReport(all.slice(0, 2))).toMatch(/^2 tables: incremental and ok/);
});

test('an outage of every table takes one screen, and its message is given once', () => {
  const report = tablesReport(tables(137, () => ({ status: 'retrying', health: 'attention', error: 'It is down.' })));
  expect(listedIn(report)).toHaveLength(20);
  expect(report.match(/.*It is down.*/g)).toEqual(['t0, t1, t2 and 134 more: It is down.']);
  expect(report).toContain('117 other tables: retrying and attention');
});
