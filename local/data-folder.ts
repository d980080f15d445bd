import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { ClassicLevel } from 'classic-level';
import { assertReadable } from '../lib/model/migrations/migrations.ts';
import { STORED_FORMAT } from '../lib/model/stored/stored.ts';

/** A durable map, sorted by key. */
export interface Shelf<T> {
  get(key: string): Promise<T | undefined>;
  put(key: string, value: T): Promise<void>;
  del(key: string): Promise<void>;
  batch(operations: ({ type: 'put'; key: string; value: T } | { type: 'del'; key: string })[]): Promise<void>;
  iterator(range?: { gte?: string; lt?: string; limit?: number; reverse?: boolean }): { all(): Promise<[string, T][]> };
}

export interface DataFolder {
  path(name: string): string;
  shelf<T>(name: string): Shelf<T>;
  close(): Promise<void>;
}

export async function openDataFolder(directory: string): Promise<DataFolder> {
  // It holds secrets and row values.
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const db = new ClassicLevel(path.join(directory, 'services'));
  await db.open().catch((error) => {
    if (error.cause?.code !== 'LEVEL_LOCKED') throw error;
    throw new Error(`Another Rowkeeper is using ${directory}. Stop it, or choose another --data-dir.`);
  });
  const shelf = <T>(name: string) => db.sublevel<string, T>(name, { valueEncoding: 'json' }) as Shelf<T>;
  const meta = shelf<number>('meta');
  assertReadable((await meta.get('format')) ?? STORED_FORMAT);
  await meta.put('format', STORED_FORMAT);
  return { path: (name) => path.resolve(directory, name), shelf, close: () => db.close() };
}
