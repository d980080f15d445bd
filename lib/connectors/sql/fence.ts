import { unique } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import type { Fence } from '../../ports/target.ts';

/** Numbers of 60 bits. Every transaction takes them in one order, so two never wait for each other. */
export const locksOf = (fence: Fence | undefined) =>
  unique(fence?.names.map((name) => BigInt(`0x${digest(name).slice(0, 15)}`).toString()) ?? []).sort();
