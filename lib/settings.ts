import { z } from 'zod';
import type { Item } from './aws/ports.ts';
import type { Services } from './services.ts';
import { LOG_LEVELS } from './task/definition.ts';

const KEY = { pk: 'settings', sk: 'global' };

export const settingsSchema = z.strictObject({ logLevel: z.enum(LOG_LEVELS) });
export type Settings = z.output<typeof settingsSchema>;

export async function readSettings({ items }: Services): Promise<Settings> {
  return { logLevel: (await items.get<Item & Settings>(KEY))?.logLevel ?? 'WARN' };
}

export const writeSettings = ({ items }: Services, settings: Settings) => items.put({ ...KEY, ...settings });
