// Prints a cut-over's steps as it comes to them, a line each, so that a log reads as the terminal did.
import type { CutoverStep, Operation } from '../client/index.ts';
import { plural } from '../lib/general/text.ts';
import { progressBar, say } from './terminal.ts';

const TITLES: Record<CutoverStep['name'], string> = {
  catalog: "Look at the source's tables",
  'catch-up': 'Catch up',
  verify: 'Compare the rows',
  schema: 'Compare the schemas',
  sequences: 'Move the sequences on',
  'way-back': 'Plan the way back',
  quiet: 'Check that the source is no longer written',
  'foreign-keys': 'Add the foreign keys',
  'last-check': 'Check once more',
  finish: 'Finish the task',
};

/** How long a log, which has no progress bar, is left without a line. */
const SILENCE_MS = 10_000;

export function stepPrinter() {
  const began = Date.now();
  const printed = new Set<string>();
  let [lastLineAt, running] = [began, ''];
  let bar: ReturnType<typeof progressBar> | undefined;

  function stop(): void {
    bar?.stop();
    bar = undefined;
  }

  function print(text: string): void {
    stop();
    lastLineAt = Date.now();
    say(`${((lastLineAt - began) / 1000).toFixed(1).padStart(6)} s  ${text}`);
  }

  function update({ steps = [], progress, result }: Operation): void {
    for (const [at, { name, status }] of steps.entries()) {
      if (status === 'waiting' && !result) break;
      const isNew = !printed.has(name) || (status === 'running' && running !== name);
      const wasLeftOut = status === 'skipped' || status === 'waiting';
      if (isNew) print(`${at + 1}/${steps.length} ${TITLES[name]}${wasLeftOut ? ': skipped' : ''}`);
      printed.add(name);
      if (status === 'running') running = name;
    }
    if (result) return;
    const isComparing = running === 'verify' && progress.total > 0;
    if (isComparing && process.stderr.isTTY) {
      bar ??= progressBar('rows');
      bar.update(progress.done, progress.total);
    } else if (Date.now() - lastLineAt >= SILENCE_MS) {
      const rows = `${progress.done.toLocaleString('en-US')} of about ${plural(progress.total, 'row')}`;
      print(`    ${isComparing ? rows : running ? 'still at it' : 'waiting to begin'}`);
    }
  }

  return { update, stop };
}
