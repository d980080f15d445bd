// A snapshot holds its table for minutes. A migration would wait for it, and all the application's statements behind that.
import { setTimeout as sleep } from 'node:timers/promises';
import { SourceFailure } from '../../model/failures.ts';

const LOOK_MS = 500;

interface Holder {
  isInTheWay(): Promise<boolean>;
  /** Cuts the connection of the work, which then fails. */
  cut(): void;
}

export async function givingWay<T>({ isInTheWay, cut }: Holder, work: () => Promise<T>): Promise<T> {
  let [isWorking, gaveWay] = [true, false];
  async function watch(): Promise<void> {
    while (isWorking && !gaveWay) {
      await sleep(LOOK_MS, undefined, { ref: false });
      // Once the work has ended, its connection may be someone else's.
      gaveWay = isWorking && (await isInTheWay().catch(() => false)) && isWorking;
    }
    if (gaveWay) cut();
  }
  void watch();
  try {
    return await work();
  } catch (error) {
    if (!gaveWay) throw error;
    throw new SourceFailure('network', 'Source: the copy gave way to a statement that waited for its table');
  } finally {
    isWorking = false;
  }
}
