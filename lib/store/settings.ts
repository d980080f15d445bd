import { z } from 'zod';
import { LOG_LEVELS } from '../model/definition/definition.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';

const KEY = { pk: 'settings', sk: 'global' };

export const settingsSchema = z.strictObject({ logLevel: z.enum(LOG_LEVELS) });
export type Settings = z.output<typeof settingsSchema>;

export async function readSettings({ items }: Services): Promise<Settings> {
  return { logLevel: (await items.get<Item & Settings>(KEY))?.logLevel ?? 'WARN' };
}

export const writeSettings = ({ items }: Services, settings: Settings) => items.put({ ...KEY, ...settings });
