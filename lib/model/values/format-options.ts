import { z } from 'zod';
import { isTimeZone } from './time-zones.ts';

/** What a format's records do not say about their own values. */
export const formatOptionsSchema = z.strictObject({
  decimals: z.enum(['string', 'base64']).optional(),
  timestamps: z.enum(['millis', 'micros', 'nanos']).optional(),
  absentColumns: z.enum(['null', 'unchanged']).optional(),
  timeZone: z
    .string()
    .refine(isTimeZone, 'Expected a zone such as "Asia/Shanghai" or "UTC", or an offset such as "+08:00"')
    .optional(),
  beforeImagePrefix: z.string().min(1).max(64).nullable().optional(),
});

export type FormatOptions = z.output<typeof formatOptionsSchema>;
